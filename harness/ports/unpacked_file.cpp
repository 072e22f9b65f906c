#include "harness/ports/unpacked_file.h"

#include <archive.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "harness/base/errors.h"

namespace wireproof {
namespace {

int open_to_read(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) throw InputError(path + ": " + std::strerror(errno));
  return descriptor;
}

la_ssize_t read_packed(archive* handle, void* file, const void** data) {
  const auto [bytes, error] = static_cast<ReadAhead*>(file)->next();
  *data = bytes.data();
  if (error == 0) return std::ssize(bytes);
  archive_set_error(handle, error, "%s", std::strerror(error));
  return ARCHIVE_FATAL;
}

}  // namespace

void UnpackedFile::FreeArchive::operator()(archive* handle) const { archive_read_free(handle); }

UnpackedFile::UnpackedFile(const std::string& path)
    : path_(path), packed_(open_to_read(path)), archive_(archive_read_new()) {
  // The library's other filters are for rare formats, and some would start other programs.
  for (const auto filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ,
                            ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_LZ4})
    archive_read_support_filter_by_code(archive_.get(), filter);
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  archive_entry* entry = nullptr;
  auto status = archive_read_open(archive_.get(), &packed_, nullptr, read_packed, nullptr);
  if (status == ARCHIVE_OK) status = archive_read_next_header(archive_.get(), &entry);
  has_ended_ = status == ARCHIVE_EOF;
  if (status != ARCHIVE_OK && !has_ended_) refuse();
}

void UnpackedFile::refuse() const {
  const auto* reason = archive_error_string(archive_.get());
  throw InputError(path_ + ": " + (reason != nullptr ? reason : "its compressed data is damaged"));
}

Bytes UnpackedFile::read_block() {
  if (has_ended_) return {};
  const void* data = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  const auto status = archive_read_data_block(archive_.get(), &data, &size, &offset);
  if (status != ARCHIVE_OK && status != ARCHIVE_EOF) refuse();
  has_ended_ = status == ARCHIVE_EOF;
  // The library stops without a word at a damaged header of a later gzip member.
  if (has_ended_ && archive_filter_bytes(archive_.get(), -1) < packed_.bytes_read())
    throw InputError(path_ + ": its compressed data is damaged, or has other bytes after it");
  return {static_cast<const std::uint8_t*>(data), has_ended_ ? 0 : size};
}

void UnpackedFile::widen(std::size_t size) {
  Buffer joined(window_.begin(), window_.end());
  while (joined.size() < size && !(block_.empty() && has_ended_)) {
    if (block_.empty()) block_ = read_block();
    if (joined.empty() && block_.size() >= size) {
      window_ = std::exchange(block_, {});
      return;
    }
    const auto more = block_.first(std::min(size - joined.size(), block_.size()));
    append(joined, more);
    block_ = block_.subspan(more.size());
  }
  joined_ = std::move(joined);
  window_ = joined_;
}

std::string read_unpacked(const std::string& path, std::size_t limit) {
  constexpr std::size_t step = 1 << 16;
  UnpackedFile file(path);
  std::string text;
  for (auto part = file.peek(step); !part.empty(); part = file.peek(step)) {
    text.append(reinterpret_cast<const char*>(part.data()), part.size());
    file.skip(part.size());
    if (text.size() > limit)
      throw InputError(fmt::format("{}: larger than the limit of {} MiB", path, limit >> 20));
  }
  return text;
}

}  // namespace wireproof
