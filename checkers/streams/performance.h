#pragma once

#include <optional>

#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

// The rules on how fast packets arrive. Without a limit, a finding is `skip` and gives the figure.

/// Seconds, for the slowest stream. The value is the upper end, since software timestamps are
/// taken before a packet leaves and after it arrives.
Estimate latency_quantile(const TrafficRecord& traffic, const Phases& phases, double share);
Finding judge_latency(const TrafficRecord& traffic, const Phases& phases,
                      std::optional<Duration> limit);

/// Bits per second on the wire, of the packets that arrived intact.
Estimate delivered_rate(const StreamRecord& stream, const Phases& phases);
Finding judge_bandwidth(const TrafficRecord& traffic, const Phases& phases,
                        std::optional<Rate> limit, Evidence& evidence);

/// `bandwidth` of the slowest stream, and `latency-min`, `-p50`, `-p99`, `-p99.9` and `-max`.
Metrics performance_metrics(const TrafficRecord& traffic, const Phases& phases);

}  // namespace wireproof
