#pragma once

#include <string>

namespace wireproof {

/// From here on SIGINT, SIGTERM and SIGHUP ask the run to stop, so that faults can be undone.
void catch_stop_signals();

/// Stops the run as a signal would, from any thread. The first reason is the one that is reported.
void request_stop(const std::string& reason);
bool is_stop_requested();

/// While this lasts, a stop signal also sends `number` to the thread that made it.
class StopRelay {
 public:
  explicit StopRelay(int number);
  StopRelay(const StopRelay&) = delete;
  StopRelay& operator=(const StopRelay&) = delete;
  ~StopRelay();
};

/// Throws Interrupted for the first stop signal only, so that a second cannot cut an undo short.
void throw_if_interrupted();

/// For a destructor that has caught Interrupted: the next wait throws it again.
void interrupt_again();

}  // namespace wireproof
