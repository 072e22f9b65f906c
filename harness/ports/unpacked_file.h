#pragma once

#include <array>
#include <memory>
#include <string>

#include "harness/wire/bytes.h"

struct archive;

namespace wireproof {

/// Reads a file, or standard input for "-", and unpacks it if it is compressed. Throws InputError.
class UnpackedFile {
 public:
  explicit UnpackedFile(const std::string& path);
  UnpackedFile(const UnpackedFile&) = delete;
  UnpackedFile& operator=(const UnpackedFile&) = delete;
  ~UnpackedFile();

  const std::string& path() const { return path_; }
  /// Returns the next `size` bytes, or fewer at the end. They are valid until the next call.
  Bytes peek(std::size_t size) {
    if (window_.size() < size) widen(size);
    return window_.first(std::min(size, window_.size()));
  }
  /// Passes over bytes that `peek` has returned.
  void skip(std::size_t size) { window_ = window_.subspan(size); }

 private:
  /// The kernel copies much faster to whole pages.
  struct alignas(4096) Pages {
    std::array<std::uint8_t, 1 << 16> bytes;
  };
  struct FreeArchive {
    void operator()(archive* handle) const;
  };

  static ssize_t read_pages(archive* handle, void* self, const void** pages);
  Bytes read_block();
  void widen(std::size_t size);
  [[noreturn]] void refuse() const;

  std::string path_;
  int descriptor_ = -1;
  std::unique_ptr<Pages> pages_ = std::make_unique<Pages>();
  std::unique_ptr<archive, FreeArchive> archive_;
  bool has_ended_ = false;
  Bytes window_;   ///< It lies in a block, or in `joined_`.
  Bytes block_;    ///< It is what follows the window, of the latest block.
  Buffer joined_;  ///< It holds a piece that spans blocks.
};

/// Returns the whole of a file, unpacked. Throws InputError if it has more than `limit` bytes.
std::string read_unpacked(const std::string& path, std::size_t limit);

}  // namespace wireproof
