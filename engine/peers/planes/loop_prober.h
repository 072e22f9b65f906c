#pragma once

#include "engine/peers/planes/plane_settings.h"

namespace wireproof {

/// A source route from a tester port through these switches, and back the same way.
struct ProbeLoop {
  const PortConfig* port = nullptr;
  std::vector<std::uint16_t> switches;  ///< These are their uSIDs.
};

/// What became of the probes of one loop.
struct LoopTally {
  std::uint32_t sent = 0;
  std::uint32_t intact = 0;
  std::uint32_t damaged = 0;
  Frames frames;  ///< It holds the first probe that came back damaged.

  bool is_clean() const { return intact >= sent && damaged == 0; }
  std::uint32_t lost() const { return sent - std::min(sent, intact + damaged); }
};

/// Sends probes round loops, from thousands of ports at once.
class LoopProber {
 public:
  /// Throws Inconclusive if a port has no link.
  LoopProber(Attempt& attempt, const PlaneSettings& settings,
             const std::vector<const PortConfig*>& ports);
  LoopProber(const LoopProber&) = delete;
  LoopProber& operator=(const LoopProber&) = delete;
  ~LoopProber();

  /// Finds the gateways of all ports at once. Throws Inconclusive if none answers. A port that gets
  /// no answer sends nothing, so its own cable is found to drop every probe.
  void resolve_gateways();
  /// Sends `count` probes round each loop. Throws Inconclusive if a port does not take them.
  std::vector<LoopTally> probe(const std::vector<ProbeLoop>& loops, std::uint32_t count);
  /// Returns one probe of a loop, as it is sent.
  EvidenceFrame sample(const ProbeLoop& loop) const;

 private:
  class ProbeEndpoint;

  void count_return(const PortConfig& port, const RxFrame& frame);

  Attempt& attempt_;
  const PlaneSettings& settings_;
  std::map<const PortConfig*, std::unique_ptr<ProbeEndpoint>> endpoints_;
  HostPool pool_;
  Duration longest_probe_interval_{};
  std::uint32_t round_;  ///< Each probe carries it, so that a late one is not counted in the next.
  std::vector<LoopTally> tallies_;
  std::uint64_t unsent_ = 0;
  std::uint64_t under_way_ = 0;
};

}  // namespace wireproof
