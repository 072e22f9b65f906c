#pragma once

#include <memory>
#include <string>

#include "harness/base/files.h"
#include "harness/base/time.h"

namespace wireproof {

/// The last command that was sent to change a device, for as long as it may still act.
///
/// With a receipt file this outlasts the process. The file's first line has the command and the
/// time until which it may act. The command's own process keeps the file locked while it runs, and
/// adds its exit status as a second line.
class PendingCommand {
 public:
  enum class State {
    ended,
    running,  ///< its process on this host is alive
    cut_off,  ///< no answer came, so the device may still be carrying it out
  };

  /// Names the receipt file, and takes over the command that an earlier run left in it.
  void keep_in(std::string path, Time now);

  /// Returns the descriptor of the synced receipt, or -1 if there is none. If it cannot be written,
  /// this throws TesterError, but only warns for a command that may be part of an undo.
  int begin(const std::string& command, Time now, Duration longest);
  /// Records that the command can no longer act.
  void end();

  /// Returns "" if no command is pending.
  const std::string& command() const { return command_; }
  Time acts_until() const { return acts_until_; }
  /// Asking gives up this process's own hold on the receipt.
  State state();

 private:
  std::string path_;
  std::string command_;
  Time acts_until_;
  std::unique_ptr<Descriptor> receipt_;
};

}  // namespace wireproof
