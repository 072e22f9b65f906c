#include "harness/base/files.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <fstream>

#include "harness/base/errors.h"

namespace wireproof {

std::string read_file(const std::string& path, std::size_t limit) {
  std::ifstream file(path, std::ios::binary);
  std::string text;
  std::array<char, 65536> block{};
  while (file && text.size() <= limit) {
    file.read(block.data(), block.size());
    text.append(block.data(), file.gcount());
  }
  if (text.size() > limit) {
    throw InputError(fmt::format("{}: larger than the limit of {} MiB", path, limit >> 20));
  }
  if (!file.eof()) throw InputError(fmt::format("{}: {}", path, std::strerror(errno)));
  return text;
}

void write_file(const std::string& path, std::string_view content) {
  const auto draft = path + ".part";
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  check_call(file ? std::rename(draft.c_str(), path.c_str()) : -1, "write " + path);
}

Descriptor::Descriptor(int fd, std::string_view what) : fd_(fd) { check_call(fd, what); }

Descriptor::~Descriptor() { close(fd_); }

void check_call(long result, std::string_view what) {
  if (result < 0) throw TesterError(fmt::format("cannot {}: {}", what, std::strerror(errno)));
}

}  // namespace wireproof
