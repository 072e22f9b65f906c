#pragma once

#include <memory>
#include <string>

#include "harness/base/cache_line.h"
#include "harness/ports/read_ahead.h"

struct archive;

namespace wireproof {

/// Reads a file, or standard input for "-", and unpacks it if it is compressed. Throws InputError.
class UnpackedFile {
 public:
  explicit UnpackedFile(const std::string& path);

  const std::string& path() const { return path_; }
  /// Returns the next `size` bytes, or fewer at the end. They are valid until the next call.
  Bytes peek(std::size_t size) {
    if (window_.size() < size) widen(size);
    return window_.first(std::min(size, window_.size()));
  }
  /// Passes over bytes that `peek` has returned.
  void skip(std::size_t size) {
    // The thread that reads ahead leaves the bytes in its own core's cache. So this prefetches as
    // many bytes as it skips.
    const auto end = std::min(fetched_ahead + size, window_.size());
    for (auto offset = fetched_ahead; offset < end; offset += cache_line_size)
      __builtin_prefetch(&window_[offset]);
    window_ = window_.subspan(size);
  }

 private:
  static constexpr std::size_t fetched_ahead = 4096;

  struct FreeArchive {
    void operator()(archive* handle) const;
  };

  Bytes read_block();
  void widen(std::size_t size);
  [[noreturn]] void refuse() const;

  std::string path_;
  ReadAhead packed_;
  std::unique_ptr<archive, FreeArchive> archive_;
  bool has_ended_ = false;
  Bytes window_;   ///< It lies in a block, or in `joined_`.
  Bytes block_;    ///< It is what follows the window, of the latest block.
  Buffer joined_;  ///< It holds a piece that spans blocks.
};

/// Returns the whole of a file, unpacked. Throws InputError if it has more than `limit` bytes.
std::string read_unpacked(const std::string& path, std::size_t limit);

}  // namespace wireproof
