#include "harness/ports/unpacked_file.h"

#include <archive.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>
#include <utility>

#include "harness/base/errors.h"

namespace wireproof {

void UnpackedFile::FreeArchive::operator()(archive* handle) const { archive_read_free(handle); }

UnpackedFile::UnpackedFile(const std::string& path) : path_(path), archive_(archive_read_new()) {
  descriptor_ = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor_ < 0) throw InputError(path + ": " + std::strerror(errno));
  // The library's other filters would start other programs.
  for (const auto filter : {ARCHIVE_FILTER_GZIP, ARCHIVE_FILTER_ZSTD, ARCHIVE_FILTER_XZ,
                            ARCHIVE_FILTER_BZIP2, ARCHIVE_FILTER_LZ4})
    archive_read_support_filter_by_code(archive_.get(), filter);
  archive_read_support_format_raw(archive_.get());
  archive_read_support_format_empty(archive_.get());
  archive_entry* entry = nullptr;
  auto status = archive_read_open(archive_.get(), this, nullptr, read_pages, nullptr);
  if (status == ARCHIVE_OK) status = archive_read_next_header(archive_.get(), &entry);
  has_ended_ = status == ARCHIVE_EOF;
  if (status == ARCHIVE_OK || has_ended_) return;
  close(descriptor_);
  refuse();
}

UnpackedFile::~UnpackedFile() { close(descriptor_); }

void UnpackedFile::refuse() const {
  const auto* reason = archive_error_string(archive_.get());
  throw InputError(path_ + ": " + (reason != nullptr ? reason : "its compressed data is damaged"));
}

ssize_t UnpackedFile::read_pages(archive* handle, void* self, const void** pages) {
  const auto& file = *static_cast<UnpackedFile*>(self);
  auto& bytes = file.pages_->bytes;
  *pages = bytes.data();
  const auto size = TEMP_FAILURE_RETRY(read(file.descriptor_, bytes.data(), bytes.size()));
  if (size < 0) archive_set_error(handle, errno, "%s", std::strerror(errno));
  return size;
}

Bytes UnpackedFile::read_block() {
  if (has_ended_) return {};
  const void* data = nullptr;
  std::size_t size = 0;
  la_int64_t offset = 0;
  const auto status = archive_read_data_block(archive_.get(), &data, &size, &offset);
  if (status != ARCHIVE_OK && status != ARCHIVE_EOF) refuse();
  has_ended_ = status == ARCHIVE_EOF;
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
