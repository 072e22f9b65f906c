#include "engine/core/timed_fault.h"

namespace wireproof {

std::string TimedFault::label() const {
  return device != nullptr ? "restart of " + device->name
                           : link->name + (kind == LinkFault::down ? " down" : " black-holed");
}

void TimedFault::require(const FaultInjector& faults) const {
  device != nullptr ? faults.require_restart(*device, "cold") : faults.require(kind, *link);
}

std::optional<std::uint64_t> TimedFault::packets_across(Rig& rig) const {
  std::optional<std::uint64_t> packets;
  for (const auto& each : rig.testbed.links) {
    for (const auto& end : each.ends) {
      if (device != nullptr ? end.device != device->name : &end != link->ends.data()) continue;
      if (!packets) rig.loop->sleep(rig.devices.at(end.device).config().counter_age);
      if (const auto count = rig.devices.at(end.device).link_packets(end.interface))
        packets = packets.value_or(0) + *count;
    }
  }
  return packets;
}

std::pair<Change, Change> TimedFault::play(FaultInjector& faults,
                                           const std::function<void(const Change&)>& meanwhile,
                                           const std::function<void()>& repairing) const {
  if (device != nullptr) {
    const auto restart = faults.restart(*device, "cold");
    repairing();
    return {restart.down, restart.back};
  }
  const auto applied = faults.apply(kind, *link);
  meanwhile(applied);
  repairing();
  return {applied, faults.undo(kind, *link)};
}

void rehearse_faults(CaseContext& context, const std::string& traffic,
                     const std::vector<TimedFault>& faults) {
  for (const auto& fault : faults) fault.require(context.faults);
  context.progress(traffic);
  for (const auto& fault : faults) {
    context.progress(fault.label() + ":");
    fault.play(
        context.faults, [](const Change&) {}, [] {});
  }
}

}  // namespace wireproof
