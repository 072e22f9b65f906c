#pragma once

#include "engine/streams/host_streams.h"

namespace wireproof {

class HostServices;

/// A trial's streams on every tester host, as if on one. Each call has been carried out on all of
/// them when it returns, and so reads nothing stale.
class SpreadStreams {
 public:
  /// Has each host set up its part, and starts none.
  SpreadStreams(const Rig& rig, Recorder& recorder, const TrialPlan& plan);
  SpreadStreams(const SpreadStreams&) = delete;
  SpreadStreams& operator=(const SpreadStreams&) = delete;
  /// Stops what still runs.
  ~SpreadStreams();

  bool spans_hosts() const { return rig_.hosts != nullptr; }

  // These do what those of HostStreams do. `report` also brings in the frames of `--capture`.
  void take(const TrialStep& step);
  std::uint64_t read(TrialGauge gauge) const;
  TrialProgress progress() const;
  std::string find_shortfall(Duration patience) const;
  PortReport report(std::size_t port) const;

  /// Returns for each other host the most by which its clock can have differed from this one's
  /// since the start.
  const std::map<std::string, Duration>& clock_errors() const { return clock_errors_; }

 private:
  const Rig& rig_;
  Recorder& recorder_;
  HostStreams own_;
  std::map<std::string, Duration> clock_errors_;
};

/// Lets the leader run streams on this worker's ports.
void offer_streams(HostServices& services, Rig& rig);

}  // namespace wireproof
