#include "harness/devices/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sstream>

#include "harness/base/units.h"

namespace wireproof {
namespace {

std::optional<std::uint64_t> as_number(const std::string& text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && *end == '\0' ? std::optional(number) : std::nullopt;
}

}  // namespace

bool Device::has(const std::string& command, const std::string& interface) const {
  const Call call{command, {interface}};
  return std::ranges::any_of(drivers_, [&](const auto& driver) { return driver->has(call); });
}

Driver& Device::driver_for(const Call& call) const {
  const auto found = std::find_if(drivers_.rbegin(), drivers_.rend(),
                                  [&](const auto& driver) { return driver->has(call); });
  if (found != drivers_.rend()) return **found;
  throw TesterError(fmt::format("the device {} lacks a '{}' command", config_.name, call.command));
}

void Device::require(const std::string& capability, const std::vector<std::string>& commands,
                     const std::string& interface) const {
  for (const auto& command : commands) {
    if (has(command, interface)) continue;
    absent(capability, fmt::format("the device {} lacks a '{}' command", config_.name, command));
  }
}

void Device::absent(const std::string& capability, const std::string& why) const {
  if (config_.capabilities.contains(capability)) {
    throw MissingCapability(config_.name, capability, why);
  }
  throw Unsupported(why);
}

std::string Device::wait_for(Reply& reply, const Call& call) {
  const auto timeout =
      call.command == "install" ? config_.install_timeout : config_.command_timeout;
  const auto deadline = loop_.now() + timeout;
  const auto wait = [&] { return loop_.run_until([&] { return reply.ready(); }, deadline); };
  try {
    if (!wait()) throw Disconnected("timed out after " + format_duration(timeout));
  } catch (const Interrupted&) {
    if (!loop_.run_until([&] { return reply.ready(); }, std::min(deadline, loop_.now() + 2s))) {
      fmt::print(stderr, "Stopping once '{}' has ended\n", call.command);
    }
    wait();
    throw;
  }
  return reply.text();
}

std::string Device::run(const Call& call) {
  auto& driver = driver_for(call);
  const auto placed = [&](const TesterError& error) {
    return fmt::format("{}: '{}' {}", config_.name, call.command, error.what());
  };
  try {
    return wait_for(*driver.start(call), call);
  } catch (const Declined& error) {
    throw Declined(placed(error));
  } catch (const Disconnected& error) {
    throw Disconnected(placed(error));
  } catch (const TesterError& error) {
    throw TesterError(placed(error));
  }
}

void Device::run_if_any(const std::string& command, const std::string& interface) {
  if (has(command, interface)) run({command, {interface}});
}

std::optional<bool> Device::ask(const Call& call, const std::string& yes, const std::string& no) {
  if (!has(call.command, call.interface())) return std::nullopt;
  const auto answer = run(call);
  if (answer == "unknown") return std::nullopt;
  if (answer != yes && answer != no) unexpected(call.command, answer, yes + " or " + no);
  return answer == yes;
}

std::string Device::tell(const std::string& command) {
  if (!has(command)) return "";
  const auto answer = without_secrets(run({command}));
  return answer.substr(0, std::min<std::size_t>(answer.find_first_of("\r\n"), 200));
}

std::optional<std::uint64_t> Device::link_packets(const std::string& interface) {
  if (has("link-packets")) {
    const auto text = run({"link-packets", {interface}});
    if (!as_number(text)) unexpected("link-packets", text, "a number for " + interface);
    return as_number(text);
  }
  if (!has("link-counters")) return std::nullopt;
  auto counters = link_counters({interface})[interface];
  if (!counters.contains("rx-packets") && !counters.contains("tx-packets")) return std::nullopt;
  return counters["rx-packets"] + counters["tx-packets"];
}

Device::Counters Device::link_counters(const std::vector<std::string>& interfaces) {
  return read_counters(run({"link-counters", interfaces}));
}

std::unique_ptr<Reply> Device::request_counters(const std::vector<std::string>& interfaces) {
  const Call call{"link-counters", interfaces};
  return driver_for(call).start(call);
}

Device::Counters Device::read_counters(const std::string& answer) const {
  Counters counters;
  LinkCounters* current = nullptr;
  std::istringstream lines(answer);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::string value;
    std::istringstream(line) >> name >> value;
    std::erase(value, ',');
    if (name == interface_heading) {
      current = &counters[value];
    } else if (current != nullptr && !value.empty() && value != "N/A") {
      const auto number = as_number(value);
      if (!number || std::ranges::count(link_counter_names, name) == 0) {
        unexpected("link-counters", line,
                   fmt::format("one of {} and a number", fmt::join(link_counter_names, ", ")));
      }
      (*current)[name] += number.value_or(0);
    }
  }
  return counters;
}

void Device::unexpected(const std::string& command, const std::string& output,
                        const std::string& expected) const {
  throw TesterError(fmt::format("{}: '{}' printed '{}', not {}", config_.name, command,
                                without_secrets(output).substr(0, 200), expected));
}

}  // namespace wireproof
