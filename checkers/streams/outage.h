#pragma once

#include "checkers/streams/traffic_record.h"
#include "harness/results/verdict.h"

namespace wireproof {

/// The loss of connectivity in one phase, in seconds, by the route-specific loss-derived method
/// of RFC 6413: a flow's impaired packets times its packet interval.
struct Outage {
  Estimate worst;
  Estimate median;  ///< of the flows affected
  std::size_t flows = 0;
  std::size_t flows_affected = 0;
  const StreamRecord* worst_stream = nullptr;  ///< null if no flow was affected
};

/// For each tester port whose cable was flapped, this holds the seconds that it had no link.
using TimesDown = std::map<std::string, Estimate>;

/// A packet is impaired if lost, late, corrupted, duplicated or, unless the operator allows
/// reordering, reordered. No device can help the time for which a flow's own port was `cut_off`,
/// so that is left out.
Outage measure_outage(const TrafficRecord& traffic, std::uint16_t phase, bool reordering_allowed,
                      const TimesDown& cut_off = {});

}  // namespace wireproof
