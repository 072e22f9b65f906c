#pragma once

#include <optional>
#include <string>

namespace wireproof {

/// Carries messages between the processes of one run on several tester hosts, as an MPI
/// communicator does. The messages from one process to another keep their order. It is for one
/// thread at a time.
class Communicator {
 public:
  virtual ~Communicator() = default;
  /// Returns the number of processes, this one included.
  virtual std::size_t size() const = 0;
  /// Returns this process's own number, from 0.
  virtual std::size_t rank() const = 0;
  /// Sends a message to a process, and does not wait for it to arrive.
  virtual void send(std::size_t process, std::string message) = 0;
  /// Returns the next message from a process, if all of it has come. It never blocks.
  virtual std::optional<std::string> receive(std::size_t process) = 0;
  /// Returns whether `receive` has found that no more messages can pass.
  virtual bool has_ended() const { return false; }

  /// It is set once a process has stopped answering, after which there can be no orderly end.
  bool is_broken = false;
};

}  // namespace wireproof
