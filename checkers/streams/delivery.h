#pragma once

#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

// These rules judge which packets arrive. Limits are shares of each stream's packets in `phases`.

/// Loss is inconclusive if the tester's own drops and bursts can explain all of it, in all the
/// streams together.
Finding judge_loss(const TrafficRecord& traffic, const Phases& phases, double limit,
                   Evidence& evidence);
Finding judge_order(const TrafficRecord& traffic, const Phases& phases, double limit,
                    Evidence& evidence);
Finding judge_duplicates(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence);
Finding judge_integrity(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence);

/// Returns the figures `sent`, `lost`, `late`, `reordered`, `duplicated` and `corrupted`.
Metrics count_metrics(const PacketCounts& counts);

}  // namespace wireproof
