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

/// A packet is impaired if lost, late, corrupted, duplicated or, unless the operator allows
/// reordering, reordered.
Outage measure_outage(const TrafficRecord& traffic, std::uint16_t phase, bool reordering_allowed);

}  // namespace wireproof
