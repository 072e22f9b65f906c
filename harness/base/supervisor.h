#pragma once

#include <sys/types.h>

#include <csignal>

namespace wireproof {

/// Returns the signals that a process must have blocked before it starts a child to supervise.
sigset_t supervised_signals();

/// Passes stop signals on to `child` and reaps orphans. Returns the child's exit status as a shell
/// gives it.
int supervise(pid_t child);

}  // namespace wireproof
