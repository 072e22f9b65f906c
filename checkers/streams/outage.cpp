#include "checkers/streams/outage.h"

namespace wireproof {
namespace {

/// Returns how far one period of loss can differ from its packets' count times their interval.
double resolution(const StreamRecord& stream, std::uint16_t phase) {
  // A sender's pace changes when its host's clock is set, by twice that clock's error at most.
  const auto unevenness =
      stream.sent.bunching + stream.sent.phases[phase].lateness + 2 * stream.clock_error;
  return stream.plan.flow_interval() + to_seconds(unevenness);
}

/// A port that has no link holds a ring of frames back, and sends them when the link returns.
/// This much of the outage then shows as no loss.
double hidden(const TrafficRecord& traffic, const StreamRecord& stream, std::uint16_t phase) {
  constexpr double largest_ring = 2048;
  if (!traffic.lost_link) return 0;
  return std::min(to_seconds(stream.received.phases[phase].longest_delay),
                  largest_ring * stream.sent.queues / stream.plan.packets_per_second);
}

/// Returns the most packets of any one flow that the tester's own ports can have dropped.
std::uint64_t dropped_by_tester(const TrafficRecord& traffic, const StreamRecord& stream) {
  if (!stream.excuse.empty()) return UINT64_MAX;
  const auto dropped = traffic.dropped_at.find(stream.to);
  return traffic.unsent + (dropped == traffic.dropped_at.end() ? 0 : dropped->second);
}

/// Returns what is left of a flow's outage without the time that one of its ports had no link.
Estimate beyond_time_down(const Estimate& outage, const StreamRecord& stream,
                          const TimesDown& cut_off) {
  Estimate down;
  for (const auto& port : {stream.from, stream.to}) {
    if (cut_off.contains(port)) down = highest(down, cut_off.at(port));
  }
  return {std::max(outage.value - down.value, 0.0), std::max(outage.low - down.high, 0.0),
          std::max(outage.high - down.low, 0.0)};
}

}  // namespace

Outage measure_outage(const TrafficRecord& traffic, std::uint16_t phase, bool reordering_allowed,
                      const TimesDown& cut_off) {
  Outage outage;
  std::vector<Estimate> affected;
  for (const auto& stream : traffic.streams) {
    const auto step = resolution(stream, phase);
    const auto unseen = hidden(traffic, stream, phase);
    const auto affected_before = affected.size();
    double impaired_in_stream = 0;
    for (std::size_t flow = 0; flow < stream.plan.flows; ++flow) {
      const auto& tally = stream.received.phases[phase].flows[flow];
      const auto impaired = stream.lost(phase, flow) + tally.corrupted + tally.duplicated +
                            (reordering_allowed ? 0 : tally.reordered);
      const auto interval = stream.plan.flow_interval();
      const auto value = static_cast<double>(impaired) * interval;
      // A phase has at most two changes, each with a period of loss of its own.
      const auto error = tally.gaps > 1 ? 2 * step : step;
      const auto by_tester = static_cast<double>(dropped_by_tester(traffic, stream)) * interval;
      const Estimate whole{value, std::max(value - error - by_tester, 0.0), value + error + unseen};
      const auto estimate = beyond_time_down(whole, stream, cut_off);
      impaired_in_stream += static_cast<double>(impaired);
      if (impaired != 0) affected.push_back(estimate);
      if (estimate.value > outage.worst.value) outage.worst_stream = &stream;
      outage.worst = highest(outage.worst, estimate);
    }
    if (const auto flows_hit = affected.size() - affected_before; flows_hit != 0) {
      // The tester's drops count once, so the worst flow lost at least its part of the rest.
      const auto unexplained =
          impaired_in_stream - static_cast<double>(dropped_by_tester(traffic, stream));
      const auto least = unexplained / static_cast<double>(flows_hit) * stream.plan.flow_interval();
      const auto proved = beyond_time_down(exactly(least - 2 * step), stream, cut_off);
      outage.worst.low = std::max(outage.worst.low, proved.low);
    }
    outage.flows += stream.plan.flows;
  }
  outage.flows_affected = affected.size();
  outage.median = outage.worst;
  if (!affected.empty()) {
    const auto middle = affected.begin() + std::ssize(affected) / 2;
    std::ranges::nth_element(affected, middle, {}, &Estimate::value);
    outage.median = *middle;
  }
  return outage;
}

}  // namespace wireproof
