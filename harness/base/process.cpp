#include "harness/base/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <cstring>

#include "harness/base/errors.h"
#include "harness/base/files.h"
#include "harness/base/secrets.h"

namespace wireproof {
namespace {

constexpr off_t stream_capacity = 16 << 20;
constexpr off_t stream_kept = 64 << 10;

}  // namespace

MemoryStream::MemoryStream(std::string_view content)
    : file_(memfd_create("stream", MFD_CLOEXEC), "make a file in memory") {
  check_call(pwrite(fd(), content.data(), content.size(), 0), "write a command's input");
}

MemoryStream::MemoryStream()
    : file_(memfd_create("stream", MFD_CLOEXEC | MFD_ALLOW_SEALING), "make a stream") {
  check_call(ftruncate(fd(), stream_capacity), "size a stream");
  check_call(fcntl(fd(), F_ADD_SEALS, F_SEAL_GROW), "limit a stream");
}

std::string MemoryStream::text() const {
  std::string text(std::clamp<off_t>(lseek(fd(), 0, SEEK_CUR), 0, stream_kept), '\0');
  check_call(pread(fd(), text.data(), text.size(), 0), "read a command's output");
  text.erase(text.find_last_not_of(" \t\r\n") + 1);
  return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

Child::Child(const std::vector<std::string>& arguments, int input, int output, int errors,
             int extra) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  int first_unused = STDERR_FILENO + 1;
  if (extra >= 0) posix_spawn_file_actions_adddup2(&actions, extra, first_unused++);
  posix_spawn_file_actions_addclosefrom_np(&actions, first_unused);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
  const auto argv = argument_pointers(arguments);
  const int error = posix_spawnp(&pid_, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw TesterError(fmt::format("cannot run {}: {}", arguments[0], std::strerror(error)));
  }
}

Child::~Child() {
  if (ended_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Child::ended() { return ended_ = ended_ || waitpid(pid_, &status_, WNOHANG) == pid_; }

int Child::status() const { return shell_status(status_); }

std::string ProcessResult::describe() const {
  const auto ending = timed_out ? "timed out" : fmt::format("ended with status {}", status);
  const auto said = device_words(errors.empty() ? output : errors);
  return said.empty() ? ending : ending + ": " + said;
}

ProcessResult run_process(Loop& loop, const std::vector<std::string>& arguments,
                          std::string_view input, Duration timeout) {
  const MemoryStream in(input);
  const MemoryStream out;
  const MemoryStream errors;
  Child child(arguments, in.fd(), out.fd(), errors.fd());
  const auto deadline = loop.now() + timeout;
  const auto wait = [&] { return loop.run_until([&] { return child.ended(); }, deadline); };
  try {
    const bool timed_out = !wait();
    return {child.status(), timed_out, out.text(), errors.text()};
  } catch (const Interrupted&) {
    wait();
    throw;
  }
}

std::string shell_quote(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").find(c) != std::string::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

std::string shell_command(const std::vector<std::string>& words) {
  std::string command;
  for (const auto& word : words) command += (command.empty() ? "" : " ") + shell_quote(word);
  return command;
}

std::vector<char*> argument_pointers(const std::vector<std::string>& arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(),
                         [](const std::string& text) { return const_cast<char*>(text.c_str()); });
  return pointers;
}

int shell_status(int wait_status) {
  return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}

}  // namespace wireproof
