#include <fmt/core.h>

#include <algorithm>

#include "harness/base/nearest.h"
#include "harness/devices/fault_injector.h"

namespace wireproof {
namespace {

constexpr Duration boot_poll = 100ms;
constexpr Duration boot_id_test = 1100ms;  // long enough for an uptime to tick

/// A device that is restarting is not expected to answer.
template <class Question>
auto if_reachable(Question question) -> std::optional<decltype(question())> {
  try {
    return question();
  } catch (const TesterError&) {
    return std::nullopt;
  }
}

std::string boot_id(Device& device) {
  auto id = without_secrets(device.run({"boot-id"}));
  if (id.empty()) throw TesterError(device.config().name + ": 'boot-id' printed nothing");
  return id;
}

[[noreturn]] void not_back(const DeviceConfig& device) {
  throw TesterError(fmt::format("{} was not back within {}", device.name,
                                format_duration(device.restart_timeout)));
}

}  // namespace

std::string restart_capability(const std::string& kind) {
  if (kind == "power") return "power-cycle";
  return kind == "cold" ? "restart" : kind + "-restart";
}

void FaultInjector::require_restart(const DeviceConfig& device, const std::string& kind) const {
  const auto capability = restart_capability(kind);
  const auto& control = devices_.at(device.name);
  if (kind == "power") return control.require(capability, {"power-off", "power-on", "boot-id"});
  control.require(capability, {capability, "boot-id"});
}

void FaultInjector::require_upgrade(const DeviceConfig& device) const {
  devices_.at(device.name)
      .require("upgrade", {"version", "install", "activate", "rollback", "restart"});
}

std::vector<std::string> FaultInjector::links_up_at(const DeviceConfig& device) const {
  std::vector<std::string> names;
  for (const auto& link : testbed_.links) {
    const bool own = std::ranges::count(link.ends, device.name, &LinkEnd::device) != 0;
    if (own && carrier_is(link, true) == true) names.push_back(link.name);
  }
  return names;
}

/// Asks the far end of one of the links that were up before the restart.
bool FaultInjector::neighbour_lost_carrier(const JournalEntry& restart) const {
  for (const auto& name : restart.links) {
    for (const auto& end : testbed_.link(name).ends) {
      if (end.device == restart.device) continue;
      const auto is_up = if_reachable([&] { return device_at(end).link_up(end.interface); });
      if (is_up && *is_up) return !**is_up;
    }
  }
  return false;
}

std::string FaultInjector::steady_boot_id(Device& device) {
  auto id = boot_id(device);
  loop_.sleep(boot_id_test);
  if (boot_id(device) == id) return id;
  throw TesterError(device.config().name +
                    ": its 'boot-id' changes by itself, so it proves no restart");
}

void FaultInjector::cut_power(Device& device, Restart& times) {
  const auto& config = device.config();
  device.run({"power-off"});
  const auto is_off = [&] { return device.ask({"power-state"}, "on", "off") != true; };
  if (!loop_.ask_until(is_off, config.command_timeout, boot_poll)) {
    throw Inconclusive("power-off on " + config.name + " is unconfirmed: the power stayed on");
  }
  times.down.confirmed = loop_.now();
  times.seen_away = true;
  times.stopped_forwarding = true;
  loop_.sleep(config.power_off_time);
  device.run({"power-on"});
}

void FaultInjector::order_restart(Device& device, const std::string& kind,
                                  const JournalEntry& entry) {
  try {
    device.run({restart_capability(kind)});
  } catch (const Disconnected&) {
    // A device that goes down at once takes the connection with it. It is never asked twice.
  } catch (const Declined&) {
    throw;
  } catch (const TesterError&) {
    if (if_reachable([&] { return boot_id(device); }) == entry.before) throw;
  }
}

void FaultInjector::await_new_boot(Device& device, const JournalEntry& entry, Restart& times) {
  const auto& config = device.config();
  std::optional<std::string> id;
  const auto is_back = [&] {
    id = if_reachable([&] { return boot_id(device); });
    if (id != entry.before) times.down.confirmed = std::min(times.down.confirmed, loop_.now());
    times.seen_away = times.seen_away || !id;
    times.stopped_forwarding = times.stopped_forwarding || neighbour_lost_carrier(entry);
    return id && id != entry.before;
  };
  if (loop_.ask_until(is_back, config.restart_timeout, boot_poll)) return;
  if (!id) settle(entry, [&] { not_back(config); });
  journal_.remove(entry);
  throw Inconclusive(fmt::format("{} did not restart within {}", config.name,
                                 format_duration(config.restart_timeout)));
}

FaultInjector::Restart FaultInjector::restart(const DeviceConfig& config, const std::string& kind) {
  auto& device = devices_.at(config.name);
  const JournalEntry entry{.change = kind == "power" ? "power-off" : "restart",
                           .device = config.name,
                           .before = steady_boot_id(device),
                           .links = links_up_at(config)};
  journal_.add(entry);
  restarted_.insert(config.name);
  Restart times{.down = {loop_.now(), never}};
  try {
    kind == "power" ? cut_power(device, times) : order_restart(device, kind, entry);
  } catch (const Declined& error) {
    if (!times.seen_away) journal_.remove(entry);
    device.absent(restart_capability(kind), error.what());
  }
  await_new_boot(device, entry, times);
  times.back.sent = loop_.now();
  settle(entry, [&] { await_links(device, entry.links); });
  times.back.confirmed = loop_.now();
  return times;
}

/// A device with its old boot id may be about to go down, so it has to keep that for a while.
void FaultInjector::await_answer(Device& device, const JournalEntry& entry) {
  const auto& config = device.config();
  const auto trusted = loop_.now() + std::min(config.link_timeout, config.restart_timeout);
  const auto is_back = [&] {
    const auto id = if_reachable([&] { return boot_id(device); });
    return id && (id != entry.before || loop_.now() >= trusted);
  };
  if (!loop_.ask_until(is_back, config.restart_timeout, boot_poll) && !is_back()) not_back(config);
}

void FaultInjector::await_links(Device& device, const std::vector<std::string>& links) {
  const auto& config = device.config();
  const auto deadline = loop_.now() + config.restart_timeout;
  const auto comes_to_hold = [&](const std::function<bool()>& question) {
    return loop_.ask_until([&] { return if_reachable(question) == true; }, deadline - loop_.now(),
                           boot_poll);
  };
  if (!comes_to_hold([&] { return device.ask({"ready"}, "yes", "no") != false; })) not_back(config);
  for (const auto& link : testbed_.links) {
    if (std::ranges::count(links, link.name) == 0) continue;
    if (comes_to_hold([&] { return carrier_is(link, true) == true; })) continue;
    throw TesterError(
        fmt::format("the link {} stayed down after {} restarted", link.name, config.name));
  }
}

/// After several upgrades, the version to go back to is the first.
JournalEntry FaultInjector::note_upgrade(Device& device) {
  JournalEntry entry{
      .change = "upgrade", .device = device.config().name, .before = device.tell("version")};
  if (entry.before.empty()) throw TesterError(entry.device + ": 'version' printed nothing");
  if (std::ranges::count(journal_.entries(), entry) == 0) journal_.add(entry);
  return entry;
}

void FaultInjector::activate(const DeviceConfig& config, const std::string& version,
                             const std::string& kind) {
  auto& device = devices_.at(config.name);
  const auto entry = note_upgrade(device);
  device.run({"activate", {}, {{"version", version}}});
  restart(config, kind);
  journal_.remove(entry);
}

void FaultInjector::stage_upgrade(const DeviceConfig& config, const std::string& image,
                                  const std::string& version) {
  auto& device = devices_.at(config.name);
  if (const auto running = device.tell("version"); matches(running, version)) {
    throw Inconclusive(fmt::format("{} runs {} already", config.name, running));
  }
  note_upgrade(device);
  try {
    for (const auto* command : {"install", "activate"}) {
      device.run({command, {}, {{"image", image}, {"version", version}}});
    }
  } catch (const Declined& error) {
    device.absent("upgrade", error.what());
  }
}

void FaultInjector::roll_back(const DeviceConfig& config, const std::string& version,
                              const std::string& kind) {
  auto& device = devices_.at(config.name);
  device.run({"rollback", {}, {{"version", version}}});
  if (matches(device.tell("version"), version)) return;
  restart(config, kind);
  if (const auto running = device.tell("version"); !matches(running, version)) {
    throw TesterError(
        fmt::format("{} runs {} after its rollback to {}", config.name, running, version));
  }
}

}  // namespace wireproof
