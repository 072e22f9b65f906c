#pragma once

#include <array>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "harness/wire/bytes.h"

namespace wireproof {

/// Reads a file block by block. A thread reads ahead in a large one, so that the kernel's copying
/// costs the caller no time.
class ReadAhead {
 public:
  /// It takes over the descriptor.
  explicit ReadAhead(int descriptor);
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;
  ~ReadAhead();

  struct Block {
    Bytes bytes;    ///< It is empty at the end, and after an error.
    int error = 0;  ///< It is the value of errno.
  };
  /// The block is valid until the next call.
  Block next();
  /// Returns how many bytes `next` has returned.
  std::int64_t bytes_read() const { return bytes_read_; }

 private:
  /// The kernel copies much faster to whole pages.
  struct alignas(4096) Pages {
    std::array<std::uint8_t, 1 << 18> bytes;
  };
  static constexpr std::size_t slots = 16;
  /// Waking the thread is costly, so it sleeps until only this many blocks are left.
  static constexpr std::size_t low_water = 4;

  Block read_into(std::size_t slot);
  Block take_block();
  void keep_reading();

  int descriptor_;
  std::int64_t bytes_read_ = 0;
  std::unique_ptr<std::array<Pages, slots>> pages_{new std::array<Pages, slots>};
  std::array<Block, slots> blocks_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::size_t filled_ = 0;
  std::size_t taken_ = 0;
  bool must_stop_ = false;
  std::thread thread_;
};

}  // namespace wireproof
