#include "harness/base/files.h"

#include <fcntl.h>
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

namespace {

std::string write_draft(const std::string& path, std::string_view content) {
  auto draft = path + ".part";
  unlink(draft.c_str());  // Another user's run may have been killed while it wrote one.
  std::ofstream file(draft, std::ios::binary);
  file << content;
  file.close();
  check_call(file ? 0 : -1, "write " + path);
  return draft;
}

std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1) + "."; }

void sync_to_disk(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC), "open " + path);
  check_call(fsync(file.get()), "sync " + path);
}

}  // namespace

void write_file(const std::string& path, std::string_view content) {
  check_call(std::rename(write_draft(path, content).c_str(), path.c_str()), "write " + path);
}

void write_file_durably(const std::string& path, std::string_view content) {
  const auto draft = write_draft(path, content);
  sync_to_disk(draft);
  check_call(std::rename(draft.c_str(), path.c_str()), "write " + path);
  sync_to_disk(folder_of(path));
}

void remove_file_durably(const std::string& path) {
  if (unlink(path.c_str()) != 0 && errno != ENOENT) check_call(-1, "delete " + path);
  sync_to_disk(folder_of(path));
}

Descriptor::Descriptor(int fd, std::string_view what) : fd_(fd) { check_call(fd, what); }

Descriptor::~Descriptor() { close(fd_); }

void check_call(long result, std::string_view what) {
  if (result < 0) throw TesterError(fmt::format("cannot {}: {}", what, std::strerror(errno)));
}

}  // namespace wireproof
