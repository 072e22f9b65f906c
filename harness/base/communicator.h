#pragma once

#include <optional>
#include <string>

namespace wireproof {

/// Carries messages between the processes of one run on several tester hosts, as an MPI
/// communicator does. Process 0 is the leader, which runs the cases. The others are its workers.
class Communicator {
 public:
  virtual ~Communicator() = default;
  /// Returns the number of processes, the leader included.
  virtual std::size_t size() const = 0;
  virtual bool is_leader() const = 0;
  /// Sends a message to a process, and does not wait for it to arrive.
  virtual void send(std::size_t process, const std::string& text) = 0;
  /// Returns the next message from a process, if one has come. It never blocks.
  virtual std::optional<std::string> receive(std::size_t process) = 0;

  /// It is set once a process has stopped answering, after which there can be no orderly end.
  bool is_broken = false;
};

/// The leader's last message tells a worker that the run is over.
inline constexpr const char* end_of_run_message = "end";

}  // namespace wireproof
