#include "harness/devices/fault_injector.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {
namespace {

constexpr Duration link_poll = 5ms;
constexpr Duration boot_poll = 100ms;
constexpr Duration boot_id_test = 1100ms;  // long enough for an uptime to tick

std::string describe(LinkFault fault, const LinkConfig& link) {
  return fmt::format("{} on {} ({} {})", fault == LinkFault::down ? "link down" : "the black hole",
                     link.name, link.ends[0].device, link.ends[0].interface);
}

/// A device that is restarting is not expected to answer.
template <class Question>
auto if_reachable(Question question) -> std::optional<decltype(question())> {
  try {
    return question();
  } catch (const TesterError&) {
    return std::nullopt;
  }
}

}  // namespace

void FaultInjector::require(const std::string& device, Capability capability) const {
  if (const auto missing = devices_.at(device)->lacks(capability)) {
    throw Unsupported(fmt::format("the device {} lacks {}", device, *missing));
  }
}

void FaultInjector::require(LinkFault fault, const LinkConfig& link) const {
  require(link.ends[0].device,
          fault == LinkFault::down ? Capability::link_control : Capability::black_hole);
}

void FaultInjector::require_restart(const DeviceConfig& device) const {
  require(device.name, Capability::restart);
}

bool FaultInjector::carrier_is(const LinkConfig& link, bool up) const {
  return std::ranges::all_of(link.ends, [&](const LinkEnd& end) {
    auto& device = device_at(end);
    return device.lacks(Capability::link_state) || device.link_up(end.interface) == up;
  });
}

bool FaultInjector::in_force(LinkFault fault, const LinkConfig& link) const {
  if (fault == LinkFault::down) return carrier_is(link, false);
  return device_at(link.ends[0]).black_holed(link.ends[0].interface);
}

bool FaultInjector::healthy(LinkFault fault, const LinkConfig& link) const {
  return carrier_is(link, true) && (fault == LinkFault::down || !in_force(fault, link));
}

void FaultInjector::command(LinkFault fault, const LinkConfig& link, bool on) const {
  const auto& end = link.ends[0];
  if (fault == LinkFault::down) return device_at(end).set_link(end.interface, !on);
  device_at(end).set_black_hole(end.interface, on);
}

Duration FaultInjector::link_timeout(const LinkConfig& link) const {
  return testbed_.device(link.ends[0].device).link_timeout;
}

Change FaultInjector::apply(LinkFault fault, const LinkConfig& link) {
  if (!healthy(fault, link)) {
    throw Inconclusive(fmt::format("the link {} was not healthy before the fault", link.name));
  }
  for (const auto& end : link.ends) {
    if (fault == LinkFault::down) device_at(end).save_link(end.interface);
  }
  active_.push_back({fault, &link});  // first: a command that fails may still have acted
  const auto sent = loop_.now();
  command(fault, link, true);
  if (!loop_.ask_until([&] { return in_force(fault, link); }, link_timeout(link), link_poll)) {
    throw Inconclusive(fmt::format("{} did not take effect within {}", describe(fault, link),
                                   format_duration(link_timeout(link))));
  }
  return {sent, loop_.now()};
}

Change FaultInjector::undo(LinkFault fault, const LinkConfig& link) {
  const auto sent = loop_.now();
  std::string problem;
  try {
    command(fault, link, false);
    if (!loop_.ask_until([&] { return healthy(fault, link); }, link_timeout(link), link_poll)) {
      problem = "the link was not back within " + format_duration(link_timeout(link));
    }
    for (const auto& end : link.ends) {
      if (fault == LinkFault::down) device_at(end).restore_link(end.interface);
    }
  } catch (const TesterError& error) {
    problem = error.what();
  }
  std::erase(active_, Active{fault, &link});
  if (problem.empty()) return {sent, loop_.now()};
  throw RestoreError(fmt::format("{} could not be undone: {}", describe(fault, link), problem));
}

void FaultInjector::undo_all() {
  std::vector<std::string> problems;
  bool interrupted = false;
  while (!active_.empty()) {
    try {
      undo(active_.back().fault, *active_.back().link);
    } catch (const RestoreError& error) {
      problems.emplace_back(error.what());
    } catch (const Interrupted&) {
      interrupted = true;
    }
  }
  if (!problems.empty()) throw RestoreError(fmt::format("{}", fmt::join(problems, "; ")));
  if (interrupted) throw Interrupted();
}

FaultInjector::Restart FaultInjector::restart(const DeviceConfig& device) {
  std::vector<const LinkConfig*> links_up;
  for (const auto& link : testbed_.links) {
    const bool own = std::ranges::count(link.ends, device.name, &LinkEnd::device) != 0;
    if (own && carrier_is(link, true)) links_up.push_back(&link);
  }
  auto& control = *devices_.at(device.name);
  const auto old_id = control.boot_id();
  loop_.sleep(boot_id_test);
  if (control.boot_id() != old_id) {
    throw TesterError(device.name + ": its 'boot-id' changes by itself, so it proves no restart");
  }
  Restart times{.down = {loop_.now(), never}};
  control.restart();

  std::optional<std::string> id;
  const auto is_back = [&] {
    id = if_reachable([&] { return control.boot_id(); });
    if (id != old_id) times.down.confirmed = std::min(times.down.confirmed, loop_.now());
    times.seen_away = times.seen_away || !id;
    return id && id != old_id;
  };
  if (!loop_.ask_until(is_back, device.restart_timeout, boot_poll)) {
    const auto waited = format_duration(device.restart_timeout);
    if (id) throw Inconclusive(fmt::format("{} did not restart within {}", device.name, waited));
    throw RestoreError(fmt::format("{} was not back within {}", device.name, waited));
  }
  times.back.sent = loop_.now();
  await_links(links_up, device);
  times.back.confirmed = loop_.now();
  return times;
}

void FaultInjector::await_links(const std::vector<const LinkConfig*>& links,
                                const DeviceConfig& device) {
  const auto deadline = loop_.now() + device.restart_timeout;
  for (const auto* link : links) {
    const auto is_up = [&] {
      return if_reachable([&] { return carrier_is(*link, true); }) == true;
    };
    if (!loop_.ask_until(is_up, deadline - loop_.now(), boot_poll)) {
      throw RestoreError(
          fmt::format("the link {} stayed down after {} restarted", link->name, device.name));
    }
  }
}

}  // namespace wireproof
