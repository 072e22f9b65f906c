#include "checkers/streams/receive_log.h"

namespace wireproof {
namespace {

void add(FlowTally& sum, const FlowTally& part) {
  sum.arrived += part.arrived;
  sum.reordered += part.reordered;
  sum.duplicated += part.duplicated;
  sum.corrupted += part.corrupted;
  if (sum.gaps == 0) sum.first_gap = part.first_gap;
  sum.gaps += part.gaps;
}

/// A corrupted header may hash to any queue.
bool has_intact(const FlowTally& tally) { return tally.arrived > tally.corrupted; }

}  // namespace

ReceiveLog::ReceiveLog(const StreamPlan& plan)
    : phases(plan.phases, ReceivedPhase{std::vector<FlowTally>(plan.flows)}),
      latency_at_most(plan.thrift > 1),
      latency_at_least(plan.thrift > 1),
      delivered(plan.start, plan.thrift) {}

void ReceiveLog::merge(const ReceiveLog& other) {
  for (std::size_t i = 0; i < phases.size(); ++i) {
    auto& sum = phases[i];
    const auto& part = other.phases[i];
    for (std::size_t flow = 0; flow < sum.flows.size(); ++flow) {
      split_flow = split_flow || (has_intact(sum.flows[flow]) && has_intact(part.flows[flow]));
      add(sum.flows[flow], part.flows[flow]);
    }
    sum.late += part.late;
    sum.unreadable += part.unreadable;
    sum.first_arrival = std::min(sum.first_arrival, part.first_arrival);
    sum.last_arrival = std::max(sum.last_arrival, part.last_arrival);
    sum.last_anomaly = std::max(sum.last_anomaly, part.last_anomaly);
    sum.longest_delay = std::max(sum.longest_delay, part.longest_delay);
    sum.slack = std::max(sum.slack, part.slack);
  }
  latency_at_most.merge(other.latency_at_most);
  latency_at_least.merge(other.latency_at_least);
  delivered.merge(other.delivered);
  excerpts.insert(excerpts.end(), other.excerpts.begin(), other.excerpts.end());
  if (latest.empty()) latest = other.latest;
  frames += other.frames;
}

}  // namespace wireproof
