#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "harness/base/files.h"
#include "harness/base/loop.h"

namespace wireproof {

/// A standard stream held in memory. Unlike a pipe it never blocks, and cannot be kept open by
/// what the child leaves in the background.
class MemoryStream {
 public:
  MemoryStream();
  explicit MemoryStream(std::string_view content);

  int fd() const { return file_.get(); }
  /// What was written to it: trimmed, and cut after 64 KiB.
  std::string text() const;

 private:
  Descriptor file_;
};

/// A program in a session of its own. If it is still running when this is destroyed, its process
/// group is killed.
class Child {
 public:
  /// If `extra` is given, the program has it as descriptor 3. Throws TesterError if it cannot
  /// start.
  Child(const std::vector<std::string>& arguments, int input, int output, int errors,
        int extra = -1);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  bool ended();
  int status() const;

 private:
  int pid_ = 0;
  int status_ = 0;
  bool ended_ = false;
};

struct ProcessResult {
  int status = 0;  ///< as a shell gives it: 128 + N after signal N
  bool timed_out = false;
  std::string output;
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

/// The words as a shell would take them.
std::string shell_command(const std::vector<std::string>& words);

/// The list that exec wants. It points into `arguments`.
std::vector<char*> argument_pointers(const std::vector<std::string>& arguments);

/// A status from waitpid as a shell gives it.
int shell_status(int wait_status);

}  // namespace wireproof
