#include "checkers/streams/receive_log.h"

namespace wireproof {
namespace {

void add(FlowTally& sum, const FlowTally& part) {
  sum.arrived += part.arrived;
  sum.reordered += part.reordered;
  sum.duplicated += part.duplicated;
  sum.corrupted += part.corrupted;
  if (sum.gaps == 0) sum.first_gap = part.first_gap;
  sum.last_gap = std::max(sum.last_gap, part.last_gap);
  sum.gaps += part.gaps;
  sum.skipped += part.skipped;
}

/// A corrupted header may hash to any queue.
bool has_intact(const FlowTally& tally) { return tally.arrived > tally.corrupted; }

}  // namespace

ReceiveLog::ReceiveLog(const StreamPlan& plan)
    : phases(plan.phases, ReceivedPhase{std::vector<FlowTally>(plan.flows)}),
      latency_at_most(plan.thrift > 1),
      latency_at_least(plan.thrift > 1),
      arrived_by_size(plan.sizes.varies() ? plan.sizes.payloads().size() : 0),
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
    sum.misaddressed += part.misaddressed;
    for (const auto field : header_fields) sum.changed[field] += part.changed[field];
    sum.marked += part.marked;
    sum.first_arrival = std::min(sum.first_arrival, part.first_arrival);
    sum.last_arrival = std::max(sum.last_arrival, part.last_arrival);
    sum.last_anomaly = std::max(sum.last_anomaly, part.last_anomaly);
    sum.longest_delay = std::max(sum.longest_delay, part.longest_delay);
    sum.slack = std::max(sum.slack, part.slack);
  }
  latency_at_most.merge(other.latency_at_most);
  latency_at_least.merge(other.latency_at_least);
  for (std::size_t i = 0; i < arrived_by_size.size(); ++i)
    arrived_by_size[i] += other.arrived_by_size[i];
  delivered.merge(other.delivered);
  excerpts.insert(excerpts.end(), other.excerpts.begin(), other.excerpts.end());
  if (latest.empty()) latest = other.latest;
  for (const auto field : header_fields) {
    if (first_changed[field].empty()) first_changed[field] = other.first_changed[field];
  }
  if (first_marked.empty()) first_marked = other.first_marked;
  frames += other.frames;
}

}  // namespace wireproof
