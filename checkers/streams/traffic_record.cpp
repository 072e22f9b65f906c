#include "checkers/streams/traffic_record.h"

namespace wireproof {

void PacketCounts::add(const PacketCounts& other) {
  sent += other.sent;
  lost += other.lost;
  late += other.late;
  reordered += other.reordered;
  duplicated += other.duplicated;
  corrupted += other.corrupted;
  catch_up += other.catch_up;
}

std::uint64_t StreamRecord::lost(std::size_t phase, std::size_t flow) const {
  const auto packets = sent.phases[phase].packets[flow];
  return packets - std::min(packets, received.phases[phase].flows[flow].arrived);
}

PacketCounts StreamRecord::counts(const Phases& phases) const {
  PacketCounts sum;
  for (const auto phase : phases) {
    const auto& seen = received.phases[phase];
    sum.add(
        {.late = seen.late, .corrupted = seen.unreadable, .catch_up = sent.phases[phase].catch_up});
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

PacketCounts TrafficRecord::counts(const Phases& phases) const {
  PacketCounts sum;
  for (const auto& stream : streams) sum.add(stream.counts(phases));
  return sum;
}

std::uint64_t TrafficRecord::shared_excuse(const Phases& phases) const {
  return counts(phases).catch_up + unsent;
}

std::uint64_t TrafficRecord::excusable_loss(const StreamRecord& stream,
                                            const Phases& phases) const {
  const auto lost = stream.counts(phases).lost;
  if (lost == 0 || !stream.excuse.empty()) return lost;
  const auto dropped = dropped_at.contains(stream.to) ? dropped_at.at(stream.to) : 0;
  return std::min(lost, dropped + shared_excuse(phases));
}

}  // namespace wireproof
