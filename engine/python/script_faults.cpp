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
ScriptFaults::Entry& ScriptFaults::play(const Fault& fault) {
  fault.require(attempt_.faults);
  auto& loop = attempt_.loop;
  PathProbes made(loop, ports_, static_cast<std::uint32_t>(entries_.size()));
  auto& [probes, played] = entries_.emplace_back(Entry{.probes = std::move(made)});
  const auto running = loop.attend(probes);
  loop.run_for([&arriving = probes] { return arriving.all_flows_arrive(); }, times_.reply_timeout);
  player_.survey({fault});
  played = fault.is_restart() ? player_.play(fault, {}) : player_.apply(fault);
  probes.send_round();
  return entries_.back();
}

Change ScriptFaults::apply(const LinkConfig& link, LinkFault kind) {
  if (in_force_.contains(&link)) throw InputError("the link " + link.name + " has a fault already");
  auto& entry = play(Fault::on_link(link, kind));
  in_force_[&link] = &entry;
  return entry.played.applied;
}

Change ScriptFaults::repair(const LinkConfig& link) {
  const auto in_force = in_force_.extract(&link);
  if (!in_force) throw InputError("the script has not taken the link " + link.name + " down");
  auto& entry = *in_force.mapped();
  confirm_left(entry);
  player_.repair(entry.played);
  return entry.played.undone.value();
}

Change ScriptFaults::restart(const DeviceConfig& device, const std::string& kind) {
  if (kind != "cold" && kind != "fast" && kind != "warm" && kind != "power")
    throw InputError("a restart is cold, fast, warm or power");
  const auto& played = play(Fault::restart_of(device, kind)).played;
  return {.sent = played.applied.sent, .confirmed = played.undone.value().confirmed};
}

/// A link that went down and cost no probe is proved only by its counters standing still.
void ScriptFaults::confirm_left(Entry& entry) {
  if (entry.probes.some_are_missing()) return;
  const auto running = attempt_.loop.attend(entry.probes);
  player_.confirm_left(entry.played);
}

void ScriptFaults::conclude() {
  for (const auto& [link, entry] : in_force_) confirm_left(*entry);
  const auto all_have_come = [&] {
    return std::ranges::none_of(entries_,
                                [](const Entry& entry) { return entry.probes.some_are_missing(); });
  };
  // A probe that is late must not be taken for one that was lost.
  const auto deadline = attempt_.loop.now() + times_.quiet_time;
  for (const auto& port : ports_.all()) port.group.run_until(all_have_come, deadline);
  for (const auto& entry : entries_) {
    // A script with no second port judges the devices' answers, and no traffic through them.
    if (ports_.all().size() < 2) player_.waive_proof(entry.played);
    if (entry.probes.some_are_missing()) player_.confirm_hit(entry.played, 1);
  }
}

}  // namespace wireproof
