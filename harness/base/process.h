#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/loop.h"

namespace wireproof {

struct ProcessResult {
  int status = 0;  ///< as a shell gives it: 128 + N after signal N
  bool timed_out = false;
  std::string output;  ///< each stream is trimmed, and cut after 64 KiB
  std::string errors;

  bool ok() const { return status == 0 && !timed_out; }
  /// How it ended, for a message.
  std::string describe() const;
};

/// Runs a program with `input` on its standard input, in a session of its own so that Ctrl-C does
/// not reach it. An interruption waits for it, since an undo must not overtake its fault.
/// At the timeout its process group is killed. Throws TesterError if it cannot start.
ProcessResult run_process(Loop& loop, const std::vector<std::string>& arguments,
                          std::string_view input, Duration timeout);

/// One word for a POSIX shell, whatever `text` holds.
std::string shell_quote(std::string_view text);

/// The list that exec wants. It points into `arguments`.
std::vector<char*> argument_pointers(const std::vector<std::string>& arguments);

/// A status from waitpid as a shell gives it.
int shell_status(int wait_status);

}  // namespace wireproof
