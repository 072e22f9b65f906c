#pragma once

#include "checkers/streams/stream_limits.h"
#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

/// Returns the figures of each pair of ports in the `steady` phases. A pair that shows what one of
/// the `findings` objects to gets that finding's verdict. `limits` has one entry for each stream.
std::vector<PairRecord> record_pairs(const TrafficRecord& traffic, const Phases& steady,
                                     const std::vector<Limits>& limits,
                                     const std::vector<Finding>& findings);

}  // namespace wireproof
