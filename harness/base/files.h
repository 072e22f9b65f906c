#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace wireproof {

/// Throws InputError if the file cannot be read or holds more than `limit` bytes.
std::string read_file(const std::string& path, std::size_t limit);

/// Replaces the file in one step, so that a reader never sees half of it. Throws TesterError.
void write_file(const std::string& path, std::string_view content);

/// The same, and the file outlasts a power cut once this returns.
void write_file_durably(const std::string& path, std::string_view content);

/// Deletes the file if it exists, and it stays deleted after a power cut. Throws TesterError.
void remove_file_durably(const std::string& path);

/// Owns a file descriptor.
class Descriptor {
 public:
  /// Throws TesterError, naming `what` and errno, if `fd` is negative.
  Descriptor(int fd, std::string_view what);
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  int get() const { return fd_; }

 private:
  int fd_;
};

/// Throws TesterError, naming `what` and errno, if a system call's `result` is negative.
void check_call(long result, std::string_view what);

}  // namespace wireproof
