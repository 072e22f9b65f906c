#include "checkers/streams/traffic_record.h"

#include <algorithm>
#include <numeric>

namespace wireproof {

void PacketCounts::add(const PacketCounts& other) {
  sent += other.sent;
  lost += other.lost;
  late += other.late;
  reordered += other.reordered;
  duplicated += other.duplicated;
  corrupted += other.corrupted;
  misaddressed += other.misaddressed;
  catch_up += other.catch_up;
}

Phases StreamRecord::judged_phases() const {
  Phases phases(plan.phases - 1);
  std::iota(phases.begin(), phases.end(), 1);
  return phases;
}

std::uint64_t StreamRecord::stray_count() const {
  std::uint64_t count = 0;
  for (const auto& [port, packets] : strays) count += packets;
  return count;
}

std::uint64_t StreamRecord::lost(std::size_t phase, std::size_t flow) const {
  const auto packets = sent.phases[phase].packets[flow];
  return packets - std::min(packets, received.phases[phase].flows[flow].arrived);
}

PacketCounts StreamRecord::counts(const Phases& phases) const {
  PacketCounts sum;
  for (const auto phase : phases) {
    const auto& seen = received.phases[phase];
    sum.add({.late = seen.late,
             .corrupted = seen.unreadable,
             .misaddressed = seen.misaddressed,
             .catch_up = sent.phases[phase].catch_up});
    for (std::size_t flow = 0; flow < plan.flows; ++flow) {
      sum.add({.sent = sent.phases[phase].packets[flow],
               .lost = lost(phase, flow),
               .reordered = seen.flows[flow].reordered,
               .duplicated = seen.flows[flow].duplicated,
               .corrupted = seen.flows[flow].corrupted});
    }
  }
  return sum;
}

std::uint64_t StreamRecord::sent_in_dead_flows(const Phases& phases) const {
  // Scattered loss could take all of a flow that sent fewer packets than this.
  constexpr std::uint64_t fewest_packets = 20;
  std::uint64_t total = 0;
  for (std::size_t flow = 0; flow < plan.flows; ++flow) {
    const auto has_arrivals = [&](const ReceivedPhase& seen) { return seen.flows[flow].arrived; };
    if (std::ranges::any_of(received.phases, has_arrivals)) continue;
    std::uint64_t packets = 0;
    for (const auto phase : phases) packets += sent.phases[phase].packets[flow];
    if (packets >= fewest_packets) total += packets;
  }
  return total;
}

PacketCounts TrafficRecord::counts(const Phases& phases) const {
  PacketCounts sum;
  for (const auto& stream : streams) sum.add(stream.counts(phases));
  return sum;
}

const ReturnedError* TrafficRecord::error_for(const StreamRecord& stream) const {
  const auto errors = errors_at.find(stream.from);
  if (errors == errors_at.end()) return nullptr;
  const auto& outermost = stream.plan.tunnel ? stream.plan.tunnel->ip : stream.plan.ip;
  const auto found = std::ranges::find_if(errors->second, [&](const ReturnedError& error) {
    return error.report.destination == outermost.destination;
  });
  return found == errors->second.end() ? nullptr : &*found;
}

std::uint64_t TrafficRecord::shared_excuse(const Phases& phases) const {
  auto packets = unsent;
  for (const auto& stream : streams) {
    for (const auto phase : phases) packets += stream.sent.phases[phase].catch_up;
  }
  return packets;
}

std::uint64_t TrafficRecord::excusable_loss(const StreamRecord& stream,
                                            const Phases& phases) const {
  const auto lost = stream.counts(phases).lost;
  if (lost == 0 || !stream.excuse.empty()) return lost;
  return std::min(lost, drops_of(stream.to) + shared_excuse(phases));
}

}  // namespace wireproof
