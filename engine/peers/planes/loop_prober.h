#pragma once

#include "engine/peers/planes/plane_settings.h"
#include "harness/run/case.h"

namespace wireproof {

/// A source route from a tester port through these switches and back the same way.
struct ProbeLoop {
  const PortConfig* port = nullptr;
  std::vector<std::uint16_t> switches;
};

struct LoopTally {
  std::uint32_t sent = 0;
  std::uint32_t intact = 0;
  std::uint32_t damaged = 0;
  std::vector<EvidenceFrame> frames;  ///< a packet that came back damaged

  bool clean() const { return intact >= sent && damaged == 0; }
};

/// Sends packets round loops from thousands of ports, a few from each at a time.
class LoopProber {
 public:
  /// Finds each port's gateway. Throws Inconclusive if one has no link or none answers.
  LoopProber(CaseContext& context, const PlaneSettings& settings,
             const std::vector<const PortConfig*>& ports);

  /// Throws Inconclusive if the tester's own ports lose frames.
  std::vector<LoopTally> probe(const std::vector<ProbeLoop>& loops, std::uint32_t count);
  /// One packet of a loop, as it is sent.
  EvidenceFrame sample(const ProbeLoop& loop) const;

 private:
  struct Station {
    Port* port;
    NeighbourEndpoint neighbour;
    std::optional<Mac> gateway;
    std::uint64_t losses = 0;
    std::deque<std::pair<std::uint32_t, std::uint32_t>>
        work;  ///< loops, and how many packets of each are left
  };

  void resolve_gateways();
  Buffer frame_for(const ProbeLoop& loop, std::uint32_t number) const;
  /// Returns whether any station has packets left.
  bool send_turn(const std::vector<ProbeLoop>& loops);
  void read(const PortConfig& config, Station& station);

  CaseContext& context_;
  const PlaneSettings& settings_;
  Loop& loop_;
  std::map<const PortConfig*, Station> stations_;
  Duration turn_time_ = 200us;
  std::uint32_t round_;
  std::vector<LoopTally> tallies_;
  std::uint64_t on_their_way_ = 0;
};

}  // namespace wireproof
