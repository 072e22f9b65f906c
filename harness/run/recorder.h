#pragma once

#include <map>
#include <string>

#include "harness/config/testbed.h"
#include "harness/ports/frame_log.h"

namespace wireproof {

/// Records the first frames that each queue sends and receives in a case.
class Recorder {
 public:
  explicit Recorder(std::size_t frames) : frames_(frames) {}

  std::size_t frames_of_a_queue() const { return frames_; }
  /// Null if nothing is to be recorded.
  FrameLog* log(const PortConfig& port, std::size_t queue);

  /// Writes STEM.PORT.pcap for each port. `epoch` is when, since 1970, the loop's clock read zero.
  void save(const std::string& stem, Duration epoch) const;

 private:
  std::size_t frames_;
  std::map<std::string, std::map<std::size_t, FrameLog>> logs_;
};

}  // namespace wireproof
