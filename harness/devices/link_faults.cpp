#include <fmt/core.h>

#include <algorithm>

#include "harness/devices/fault_injector.h"

namespace wireproof {
namespace {

constexpr Duration link_poll = 5ms;
/// Flap protection may strike only as the link comes up, so it is cleared again and again.
constexpr Duration clear_period = 2s;

JournalEntry entry_for(LinkFault fault, const LinkConfig& link) {
  return {fault == LinkFault::down ? "link-down" : "black-hole", link.ends[0].device,
          link.ends[0].interface};
}

Call call_for(LinkFault fault, const LinkConfig& link, bool on) {
  if (fault == LinkFault::down) return {on ? "link-down" : "link-up", {link.ends[0].interface}};
  return {on ? "black-hole-on" : "black-hole-off", {link.ends[0].interface}};
}

const char* capability_for(LinkFault fault) {
  return fault == LinkFault::down ? "link-control" : "black-hole";
}

}  // namespace

void FaultInjector::require(LinkFault fault, const LinkConfig& link) const {
  std::vector commands{call_for(fault, link, true).command, call_for(fault, link, false).command};
  if (fault == LinkFault::black_hole) commands.emplace_back("black-hole-state");
  const auto& far = link.ends.back();
  if (!device_at(far).has("link-state", far.interface)) commands.emplace_back("link-state");
  device_at(link.ends[0]).require(capability_for(fault), commands, link.ends[0].interface);
}

/// Nothing if no end can tell.
std::optional<bool> FaultInjector::carrier_is(const LinkConfig& link, bool up) const {
  std::optional<bool> agreed;
  for (const auto& end : link.ends) {
    const auto state = device_at(end).link_up(end.interface);
    if (state == !up) return false;
    if (state) agreed = true;
  }
  return agreed;
}

bool FaultInjector::in_force(LinkFault fault, const LinkConfig& link) const {
  if (fault == LinkFault::down) return carrier_is(link, false) == true;
  const auto& end = link.ends[0];
  return device_at(end).ask({"black-hole-state", {end.interface}}, "on", "off") == true;
}

/// A command that fails may still have acted, and one that is cut off may act later.
void FaultInjector::order_fault(LinkFault fault, const LinkConfig& link, JournalEntry entry) {
  auto& device = device_at(link.ends[0]);
  entry.under_way = false;
  try {
    device.run(call_for(fault, link, true));
  } catch (const Disconnected&) {
    throw;
  } catch (const Declined& error) {
    in_force(fault, link) ? journal_.add(entry) : journal_.remove(entry);
    device.absent(capability_for(fault), error.what());
  } catch (const TesterError&) {
    journal_.add(entry);
    throw;
  }
}

JournalEntry FaultInjector::prepare_fault(LinkFault fault, const LinkConfig& link) {
  const auto was_up = carrier_is(link, true);
  if (was_up == false || (fault == LinkFault::black_hole && in_force(fault, link))) {
    throw Inconclusive(fmt::format("the link {} was not healthy before the fault", link.name));
  }
  for (const auto& end : link.ends) {
    if (fault == LinkFault::down) device_at(end).run_if_any("link-save", end.interface);
  }
  auto entry = entry_for(fault, link);
  entry.before = was_up ? "up" : "unknown";
  entry.under_way = true;
  return entry;
}

Time FaultInjector::confirm_fault(LinkFault fault, const LinkConfig& link, JournalEntry entry) {
  auto& device = device_at(link.ends[0]);
  const auto timeout = device.config().link_timeout;
  const bool acted = loop_.ask_until([&] { return in_force(fault, link); }, timeout, link_poll);
  const auto confirmed = loop_.now();
  entry.under_way = false;
  journal_.add(entry);
  if (!acted) {
    throw Inconclusive(
        fmt::format("{} is unconfirmed: it was accepted, and did not take effect within {}",
                    entry.text(), format_duration(timeout)));
  }
  return confirmed;
}

std::vector<Change> FaultInjector::apply_together(const std::vector<LinkChange>& changes) {
  std::vector<JournalEntry> entries;
  entries.reserve(changes.size());
  for (const auto& [fault, link] : changes) entries.push_back(prepare_fault(fault, *link));
  std::vector<Change> times(changes.size());
  for (std::size_t i = 0; i < changes.size(); ++i) {
    journal_.add(entries[i]);
    faulted_.insert(changes[i].link->ends[0]);
    times[i].sent = loop_.now();
    order_fault(changes[i].fault, *changes[i].link, entries[i]);
  }
  for (std::size_t i = 0; i < changes.size(); ++i)
    times[i].confirmed = confirm_fault(changes[i].fault, *changes[i].link, entries[i]);
  return times;
}

Change FaultInjector::apply(LinkFault fault, const LinkConfig& link) {
  return apply_together({{fault, &link}}).front();
}

Repair FaultInjector::repair(LinkFault fault, const LinkConfig& link, const JournalEntry& entry) {
  const auto at_both_ends = [&](const char* command) {
    for (const auto& end : link.ends) {
      if (fault == LinkFault::down) device_at(end).run_if_any(command, end.interface);
    }
  };
  auto& device = device_at(link.ends[0]);
  const auto has_acted = [&] { return in_force(fault, link); };
  if (entry.under_way) {
    device.await_earlier_command(call_for(fault, link, true).command, has_acted);
    loop_.ask_until(has_acted, device.config().link_timeout, 100ms);
  }
  Repair times{{loop_.now()}};
  device.run(call_for(fault, link, false));
  auto acted = loop_.now();  // by now at the latest
  auto next_clear = acted;
  const auto is_back = [&] {
    if (loop_.now() >= next_clear) {
      at_both_ends("link-clear");
      if (next_clear == acted) acted = loop_.now();
      next_clear = loop_.now() + clear_period;
    }
    const auto asked = loop_.now();
    const auto is_up = carrier_is(link, true).value_or(entry.before == "unknown");
    if (is_up && (fault == LinkFault::down || !in_force(fault, link))) return true;
    times.soonest = asked - acted;
    return false;
  };
  const auto timeout = device.config().link_timeout;
  if (!loop_.ask_until(is_back, timeout, link_poll)) {
    throw TesterError(
        fmt::format("the link {} was not back within {}", link.name, format_duration(timeout)));
  }
  times.latest = loop_.now() - times.sent;
  at_both_ends("link-restore");
  times.confirmed = loop_.now();
  return times;
}

Repair FaultInjector::undo(LinkFault fault, const LinkConfig& link) {
  Repair times;
  const auto found = std::ranges::find(journal_.entries(), entry_for(fault, link));
  const auto entry = found == journal_.entries().end() ? entry_for(fault, link) : *found;
  settle(entry, [&] { times = repair(fault, link, entry); });
  return times;
}

}  // namespace wireproof
