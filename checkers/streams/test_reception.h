#pragma once

#include "checkers/streams/stream_receiver.h"
#include "checkers/streams/traffic_record.h"
#include "harness/results/stream_frame.h"
#include "harness/results/test_plan.h"

namespace wireproof {

/// One flow that sends `packets` in phase 1, a millisecond apart, and what arrives of them.
class Reception {
 public:
  explicit Reception(std::uint64_t packets, const StreamPlan& its_plan = test_plan())
      : plan(its_plan), packets_(packets), tally_(plan, {1s, {false, true, false}}) {
    receiver_.expect(tally_);
  }

  Time time_of(std::uint64_t sequence) const { return plan.start + 1ms * sequence; }
  Buffer frame(std::uint64_t sequence) const {
    return encode_stream_frame(plan, {plan.id, 0, 1, sequence, time_of(sequence)});
  }
  void take(const Buffer& bytes, Time time, Duration slack = {}) {
    const RxFrame received{bytes, time, slack};
    receiver_.take({&received, 1});
  }
  Reception& deliver(std::initializer_list<std::uint64_t> sequences) {
    for (const auto sequence : sequences) take(frame(sequence), time_of(sequence) + 10us);
    return *this;
  }
  Reception& deliver_range(std::uint64_t first, std::uint64_t end) {
    for (auto sequence = first; sequence < end; ++sequence) deliver({sequence});
    return *this;
  }

  TrafficRecord record() const {
    SendLog sent{.phases = {{{0}, {0}}, {{0}, {packets_}}, {{packets_}, {0}}},
                 .offered = RateSeries(plan.start)};
    return {{{"a", "b", BitRate{1e9}, {}, plan, sent, tally_.log()}}};
  }

  const StreamPlan plan;

 private:
  std::uint64_t packets_;
  StreamTally tally_;
  StreamReceiver receiver_{plan.link.destination, plan.link.vlan_id()};
};

}  // namespace wireproof
