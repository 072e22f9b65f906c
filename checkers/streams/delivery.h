#pragma once

#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

// The rules on which packets arrive. Limits are shares of each stream's packets in `phases`.

/// Loss that the sender's own bursts or a bad cable can explain is inconclusive.
Finding judge_loss(const TrafficRecord& traffic, const Phases& phases, double limit,
                   Evidence& evidence);
Finding judge_order(const TrafficRecord& traffic, const Phases& phases, double limit,
                    Evidence& evidence);
Finding judge_duplicates(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence);
Finding judge_integrity(const TrafficRecord& traffic, const Phases& phases, Evidence& evidence);

/// `sent`, `lost`, `late`, `reordered`, `duplicated` and `corrupted`.
Metrics count_metrics(const PacketCounts& counts);

}  // namespace wireproof
