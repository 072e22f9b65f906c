#include "cli/exit_guard.h"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>

#include "harness/base/files.h"
#include "harness/base/supervisor.h"
#include "harness/config/yaml.h"

namespace wireproof {
namespace {

constexpr int not_declared = -1;
constexpr int undecided_status = 3;
constexpr int first_signal_status = 128;

/// It points into memory that the parent and the child share, and is null without a guard.
int* declared_status = nullptr;

bool names_script(const Node& node) {
  return node.key == "script" || std::ranges::any_of(node.children, names_script);
}

/// A scenario holds Python if it takes a stream's template from a script.
bool may_hold_python(const std::string& suite) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(suite, absent)) return false;
  return suite.ends_with(".py") || (!suite.ends_with(".portals") && names_script(load_yaml(suite)));
}

[[noreturn]] void exit_for(pid_t child) {
  const int status = supervise(child);
  if (*declared_status != not_declared) _exit(*declared_status);
  if (status >= first_signal_status) _exit(status);
  std::fprintf(stderr,
               "wireproof: a Python script ended the run with status %d before it had finished; "
               "run 'wireproof restore' if it had changed the lab\n",
               status);
  _exit(undecided_status);
}

}  // namespace

void guard_exit_status(const std::vector<std::string>& suites) {
  if (std::ranges::none_of(suites, may_hold_python)) return;
  void* shared =
      mmap(nullptr, sizeof(int), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  check_call(shared == MAP_FAILED ? -1 : 0, "share memory with a process");
  declared_status = new (shared) int(not_declared);

  std::fflush(nullptr);
  std::signal(SIGCHLD, SIG_DFL);
  const auto signals = supervised_signals();
  sigset_t before{};
  sigprocmask(SIG_BLOCK, &signals, &before);
  const pid_t parent = getpid();
  const pid_t child = fork();
  check_call(child, "start a process");
  if (child != 0) exit_for(child);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(undecided_status);
  sigprocmask(SIG_SETMASK, &before, nullptr);
}

int declare_exit_status(int status) {
  if (declared_status != nullptr) *declared_status = status;
  return status;
}

}  // namespace wireproof
