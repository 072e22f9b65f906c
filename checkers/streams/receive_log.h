#pragma once

#include "checkers/figures/histogram.h"
#include "checkers/streams/anomaly_log.h"
#include "harness/results/stream_log.h"

namespace wireproof {

/// What came of the packets that one flow sent in one phase.
struct FlowTally {
  std::uint64_t arrived = 0;  ///< distinct packets, within the delay threshold
  std::uint64_t reordered = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t corrupted = 0;
  std::uint64_t gaps = 0;
  std::uint64_t first_gap = 0;  ///< the first sequence number skipped, if there are gaps
};

struct ReceivedPhase {
  std::vector<FlowTally> flows;
  std::uint64_t late = 0;        ///< past the delay threshold, and so lost
  std::uint64_t unreadable = 0;  ///< corrupted in the tag, and so lost as well
  Time first_arrival = never;
  Time last_arrival = Time::min();
  Time last_anomaly = Time::min();  ///< when the last packet that showed one was sent
  Duration longest_delay{};
  Duration slack{};  ///< the longest that a frame may have waited in the tester
};

/// What the receiver saw of one stream.
struct ReceiveLog {
  explicit ReceiveLog(const StreamPlan& plan);
  /// Adds what another queue saw.
  void merge(const ReceiveLog& other);

  std::vector<ReceivedPhase> phases;
  // For the steady phases. The first includes any wait in the receive ring; the second leaves
  // out the longest that it can have been.
  Histogram latency_at_most;
  Histogram latency_at_least;
  RateSeries delivered;
  std::vector<Excerpt> excerpts;
  std::vector<EvidenceFrame> latest;
  std::uint64_t frames = 0;
  bool split_flow = false;  ///< a flow arrived on two queues, between which order is unknown
};

}  // namespace wireproof
