#include "engine/peers/paced_ports.h"

namespace wireproof {

PacedPorts::PacedPorts(CaseContext& context, const std::vector<const PortConfig*>& ports,
                       double load)
    : OldPortGroup(context, ports, true) {
  for (const auto* port : ports) {
    context.rig.await_link(*port);
    paces_.push_back({load * context.rig.line_rate(*port).bps, context.rig.loop->now()});
  }
}

unsigned PacedPorts::ready(unsigned clear, Time now, Time& due) const {
  if (clear != all_planes()) due = std::min(due, now + 10us);
  for (std::size_t plane = 0; plane < size(); ++plane) {
    if (paces_[plane].free_at <= now) continue;
    clear &= ~(1U << plane);
    due = std::min(due, paces_[plane].free_at);
  }
  return clear;
}

void PacedPorts::charge(std::size_t plane, std::size_t size, Time earliest) {
  auto& [bps, free_at] = paces_[plane];
  free_at = std::max(free_at, earliest) + from_seconds(wire_bits(size + fcs_size) / bps);
}

}  // namespace wireproof
