#pragma once

#include "checkers/figures/histogram.h"
#include "checkers/streams/anomaly_log.h"
#include "checkers/streams/expected_headers.h"
#include "checkers/streams/frame_sample.h"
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
  std::uint64_t last_gap = 0;   ///< the last one
  std::uint64_t skipped = 0;    ///< how many there were in all the gaps
};

struct ReceivedPhase {
  std::vector<FlowTally> flows;
  std::uint64_t late = 0;        ///< past the delay threshold, and so lost
  std::uint64_t unreadable = 0;  ///< corrupted in the tag, and so lost as well
  /// These reached the port for another MAC address or VLAN, and so are lost as well.
  std::uint64_t misaddressed = 0;
  PerHeaderField<std::uint64_t> changed;  ///< the packets that had each field wrong
  std::uint64_t marked = 0;               ///< the packets that came with a CE mark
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
  /// If the sizes vary, this holds the steady packets that arrived for each place in their cycle.
  std::vector<std::uint64_t> arrived_by_size;
  RateSeries delivered;
  std::vector<Excerpt> excerpts;
  std::vector<EvidenceFrame> latest;
  // These are the first frames after the warm-up that had each field wrong, and a CE mark.
  PerHeaderField<FrameSample> first_changed;
  FrameSample first_marked;
  std::uint64_t frames = 0;  ///< It leaves out those that were misaddressed.
  bool split_flow = false;   ///< a flow arrived on two queues, between which order is unknown
};

}  // namespace wireproof
