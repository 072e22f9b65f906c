#pragma once

#include "checkers/streams/rate_limit.h"
#include "checkers/streams/traffic_record.h"
#include "harness/results/results.h"

namespace wireproof {

// These rules judge how fast packets arrive. Without a limit, a finding only gives the figure.

/// Returns the seconds for the slowest stream. The value is the upper bound, since software
/// timestamps are taken before a packet leaves and after it arrives.
Estimate latency_quantile(const TrafficRecord& traffic, const Phases& phases, double share);
/// Returns the same for one stream.
Estimate latency_quantile(const TrafficRecord& traffic, const StreamRecord& stream,
                          const Phases& phases, double share);
/// Returns whether the stream's 99th percentile is certainly above the limit.
bool exceeds_latency(const TrafficRecord& traffic, const StreamRecord& stream, const Phases& phases,
                     const Limit& limit);
Finding judge_latency(const TrafficRecord& traffic, const Phases& phases, const Limit& limit);

/// Returns the bits per second on the wire of the packets that arrived intact.
Estimate delivered_rate(const StreamRecord& stream, const Phases& phases);
/// Returns the delivered rate, with the packets that the tester may have lost in its upper bound.
Estimate rate_with_tester_share(const TrafficRecord& traffic, const StreamRecord& stream,
                                const Phases& phases);
/// A flow of which no packet arrives fails it, whatever the rate.
Finding judge_stream_bandwidth(const TrafficRecord& traffic, const StreamRecord& stream,
                               const Phases& phases, const RateLimit& limit);
/// Returns that finding for the worst stream.
Finding judge_bandwidth(const TrafficRecord& traffic, const Phases& phases, const RateLimit& limit,
                        Evidence& evidence);

/// Returns `bandwidth` of the slowest stream, and `latency-min`, `-p50`, `-p99`, `-p99.9` and
/// `-max`.
Metrics performance_metrics(const TrafficRecord& traffic, const Phases& phases);

}  // namespace wireproof
