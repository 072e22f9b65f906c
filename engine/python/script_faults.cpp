#include "engine/python/script_faults.h"

namespace wireproof {

ScriptFaults::ScriptFaults(Attempt& attempt, ScriptPorts& ports, const SessionTimes& times)
    : attempt_(attempt),
      ports_(ports),
      times_(times),
      player_(attempt, to_seconds(PathProbes::flow_interval), times.reply_timeout) {
  ports_.intercept = [this](const ScriptPort& port, Bytes frame) {
    if (entries_.empty() || !PathProbes::is_probe(frame)) return false;
    for (auto& entry : entries_) entry.probes.count(port, frame);
    return true;
  };
}

/// All the waiting comes before the fault, so that the script goes on as soon as that is in force.
const PlayedFault& ScriptFaults::play(const Fault& fault) {
  fault.require(attempt_.faults);
  auto& loop = attempt_.loop;
  PathProbes made(loop, ports_, static_cast<std::uint32_t>(entries_.size()));
  auto& [probes, played] = entries_.emplace_back(Entry{.probes = std::move(made)});
  const auto running = loop.attend(probes);
  loop.run_for([&arriving = probes] { return arriving.all_flows_arrive(); }, times_.reply_timeout);
  if (surveyed_.insert(fault.label()).second) player_.survey({fault});
  played = fault.is_restart() ? player_.play(fault, {}) : player_.apply(fault);
  probes.send_round();
  return played;
}

Change ScriptFaults::apply(const LinkConfig& link, LinkFault kind) {
  if (in_force_.contains(&link)) throw InputError("the link " + link.name + " has a fault already");
  const auto& played = play(Fault::on_link(link, kind));
  in_force_[&link] = played;
  return played.applied;
}

Change ScriptFaults::repair(const LinkConfig& link) {
  auto entry = in_force_.extract(&link);
  if (!entry) throw InputError("the script has not taken the link " + link.name + " down");
  player_.repair(entry.mapped());
  return entry.mapped().undone.value();
}

Change ScriptFaults::restart(const DeviceConfig& device, const std::string& kind) {
  if (kind != "cold" && kind != "fast" && kind != "warm" && kind != "power")
    throw InputError("a restart is cold, fast, warm or power");
  const auto& played = play(Fault::restart_of(device, kind));
  return {.sent = played.applied.sent, .confirmed = played.undone.value().confirmed};
}

bool ScriptFaults::is_proved(const Entry& entry) const {
  // A script with no second port judges the devices' answers, and no traffic through them.
  if (ports_.all().size() < 2) return true;
  const auto& fault = entry.played.fault;
  // The device has confirmed that the link is down, so the traffic that used it has left it.
  const bool is_down = !fault.is_restart() && fault.kind == LinkFault::down;
  return (is_down && entry.played.was_used == true) || entry.probes.some_are_missing();
}

void ScriptFaults::conclude() {
  const auto all_have_come = [&] {
    return std::ranges::none_of(entries_,
                                [](const Entry& entry) { return entry.probes.some_are_missing(); });
  };
  // A probe that is late must not be taken for one that was lost.
  const auto deadline = attempt_.loop.now() + times_.quiet_time;
  for (const auto& port : ports_.all()) port.group.run_until(all_have_come, deadline);
  for (const auto& entry : entries_) {
    if (is_proved(entry)) player_.confirm_hit(entry.played);
  }
}

}  // namespace wireproof
