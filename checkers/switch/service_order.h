#pragma once

#include "checkers/switch/packet_log.h"

// These tell what a port's scheduler did from the order in which packets came out of the port.

namespace wireproof {

/// The packets that a port sent while every one of some flows had a packet waiting for it. Only
/// then is the scheduler free to choose, so only those packets show its rules.
struct Contest {
  struct Entrant {
    std::size_t served = 0;
    std::size_t longest_turn = 0;  ///< This many of its packets came in a row.
    const ReceivedFrame* last = nullptr;
  };
  std::vector<Entrant> flows;
  std::size_t served = 0;
  std::size_t stretches = 0;  ///< The contest was broken into this many pieces.

  /// Returns a flow's part of the packets, from 0 to 1. Each stretch may have cut one of its turns.
  Estimate share(std::size_t flow) const;
};

/// A packet counts as waiting from `transit` after it was sent until it arrives. So `transit` must
/// be at least the latency of the idle path, with every error of the timestamps.
Contest find_contest(const std::vector<const PacketLog*>& flows, Duration transit);

/// Returns by how many per cent of itself the worst share differs from what the weights ask for.
Estimate worst_share_error(const Contest& contest, const std::vector<double>& weights);

/// A burst of one class with some probes in it, which may be of other classes.
struct ProbedBurst {
  std::size_t lead = 0;  ///< This many packets come before the probes, and fill the queue.
  std::size_t probes = 0;

  bool is_probe(std::size_t sequence) const { return sequence >= lead && sequence < lead + probes; }
};

/// Returns for each probe how many packets of the burst it overtook, or as a negative number how
/// many overtook it. A probe that waited in the burst's own queue has 0. Nothing may be lost.
std::vector<int> places_gained(const PacketLog& log, const ProbedBurst& burst);

}  // namespace wireproof
