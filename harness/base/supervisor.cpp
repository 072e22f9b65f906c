#include "harness/base/supervisor.h"

#include <sys/wait.h>

#include "harness/base/process.h"

namespace wireproof {

sigset_t supervised_signals() {
  sigset_t signals{};
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGCHLD}) sigaddset(&signals, number);
  return signals;
}

int supervise(pid_t child) {
  const auto signals = supervised_signals();
  for (;;) {
    siginfo_t signal{};
    const int number = sigwaitinfo(&signals, &signal);
    // Ctrl-C comes from the kernel, and has reached the child already.
    const bool from_keyboard = number == SIGINT && signal.si_code == SI_KERNEL;
    if (number > 0 && number != SIGCHLD && !from_keyboard) kill(child, number);
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == child) return shell_status(status);
    }
  }
}

}  // namespace wireproof
