#pragma once

#include "engine/python/script_ports.h"

namespace wireproof {

/// Light UDP traffic on many flows between a script's ports. A script sends too few packets to show
/// in a link's counters, so these stand in for them when a fault is applied. The script never sees
/// them. They are sent while this task is attended.
class PathProbes final : public Task {
 public:
  /// Each flow sends one probe in this time.
  static constexpr Duration flow_interval = 20ms;

  /// The flows lead from each open port to the next one. `number` tells these probes from those of
  /// other faults.
  PathProbes(Loop& loop, ScriptPorts& ports, std::uint32_t number);

  /// Returns whether the frame is a probe, or quotes one as an ICMP error does.
  static bool is_probe(Bytes frame);
  /// Counts a frame that came to a port, if it is one of these probes and was meant for it.
  void count(const ScriptPort& port, Bytes frame);

  /// Sends one probe on every flow at once.
  void send_round();
  bool all_flows_arrive() const;
  /// Returns whether a flow that once arrived has lost a probe, or still has one on its way.
  bool some_are_missing() const;

  Time poll() override;
  bool reads_ports() const override { return false; }

 private:
  struct Flow {
    ScriptPort* from = nullptr;
    const ScriptPort* to = nullptr;
    Buffer frame;
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
  };

  void add_flows(ScriptPorts& ports, ScriptPort& from, const ScriptPort& to);

  Loop& loop_;
  std::uint32_t number_;
  std::vector<Flow> flows_;
  Time next_round_;
};

}  // namespace wireproof
