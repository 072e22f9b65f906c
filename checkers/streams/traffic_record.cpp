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

}  // namespace wireproof
