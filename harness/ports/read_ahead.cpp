#include "harness/ports/read_ahead.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

namespace wireproof {
namespace {

constexpr off_t smallest_file_read_ahead = 4 << 20;

}  // namespace

ReadAhead::ReadAhead(int descriptor) : descriptor_(descriptor) {
  // A thread that waited on a pipe could not be stopped.
  struct stat file {};
  if (fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode) &&
      file.st_size >= smallest_file_read_ahead)
    thread_ = std::thread(&ReadAhead::keep_reading, this);
}

ReadAhead::~ReadAhead() {
  {
    const std::lock_guard lock(mutex_);
    must_stop_ = true;
  }
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
  close(descriptor_);
}

ReadAhead::Block ReadAhead::read_into(std::size_t slot) {
  auto& bytes = (*pages_)[slot].bytes;
  const auto size = TEMP_FAILURE_RETRY(read(descriptor_, bytes.data(), bytes.size()));
  if (size < 0) return {.error = errno};
  return {Bytes(bytes).first(size)};
}

void ReadAhead::keep_reading() {
  std::unique_lock lock(mutex_);
  for (;;) {
    // The caller still uses the block that it took last.
    if (filled_ - taken_ == slots - 1)
      changed_.wait(lock, [&] { return must_stop_ || filled_ - taken_ <= low_water; });
    if (must_stop_) return;
    const auto slot = filled_ % slots;
    lock.unlock();
    blocks_[slot] = read_into(slot);
    lock.lock();
    ++filled_;
    changed_.notify_one();
  }
}

ReadAhead::Block ReadAhead::next() {
  const auto block = thread_.joinable() ? take_block() : read_into(0);
  bytes_read_ += std::ssize(block.bytes);
  return block;
}

ReadAhead::Block ReadAhead::take_block() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return filled_ > taken_; });
  const auto block = blocks_[taken_++ % slots];
  if (filled_ - taken_ == low_water) changed_.notify_one();
  return block;
}

}  // namespace wireproof
