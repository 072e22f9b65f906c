#include "engine/core/link_use.h"

namespace wireproof {
namespace {

constexpr double shortest_window = 0.1;
/// A flow sends this many packets in a window, so that LLDP, BFD and routing are not taken for one.
constexpr double packets_in_a_window = 40;
constexpr double fewest_packets_in_a_window = 10;

}  // namespace

LinkUse::LinkUse(Rig& rig, double flow_interval)
    : rig_(rig), flow_interval_(flow_interval), changed_(rig.loop->now()) {}

void LinkUse::paths_changed(Time time) {
  changed_ = time;
  used_.clear();
}

std::vector<LinkUse::Counter> LinkUse::counters_on(const Links& links) const {
  std::vector<Counter> counters;
  for (const auto* link : links) {
    const auto end = std::ranges::find_if(link->ends, [&](const LinkEnd& candidate) {
      return rig_.devices.at(candidate.device).link_packets(candidate.interface).has_value();
    });
    if (end != link->ends.end()) counters.push_back({link, &*end});
  }
  return counters;
}

std::uint64_t LinkUse::read(const Counter& counter) const {
  return rig_.devices.at(counter.end->device).link_packets(counter.end->interface).value_or(0);
}

double LinkUse::window() const {
  return std::max(shortest_window, packets_in_a_window * flow_interval_);
}

std::optional<bool> LinkUse::is_used_now(const LinkConfig& link, Duration within) {
  Duration age{};
  for (const auto& end : link.ends)
    age = std::max(age, rig_.testbed.device(end.device).counter_age);
  // Stale counters are waited for both before the first reading and before the second.
  const auto seconds = std::min(window(), to_seconds(within - 2 * age));
  if (seconds < fewest_packets_in_a_window * flow_interval_) return std::nullopt;
  const auto counters = counters_on({&link});
  if (counters.empty()) return std::nullopt;
  return measure(counters, seconds);
}

bool LinkUse::measure(const std::vector<Counter>& counters, double window) {
  Duration age{};
  for (const auto& counter : counters) {
    age = std::max(age, rig_.testbed.device(counter.end->device).counter_age);
  }
  rig_.loop->sleep_until(changed_ + age);
  std::vector<std::uint64_t> before;
  before.reserve(counters.size());
  for (const auto& counter : counters) before.push_back(read(counter));
  rig_.loop->sleep(age + from_seconds(window));
  const auto half_a_flow = static_cast<std::uint64_t>(window / flow_interval_ / 2);
  bool any = false;
  for (std::size_t i = 0; i < counters.size(); ++i) {
    if (read(counters[i]) < before[i] + half_a_flow) continue;
    used_.insert(counters[i].link);
    any = true;
  }
  return any;
}

std::optional<bool> LinkUse::any_used(const Links& links, Duration timeout) {
  if (std::ranges::any_of(links, [&](auto* link) { return used_.contains(link); })) return true;
  const auto counters = counters_on(links);
  if (counters.empty()) return std::nullopt;
  // One more measurement starts after the timeout, so that a stall cannot use the time up.
  const auto is_used = [&] { return measure(counters, window()); };
  return rig_.loop->ask_until(is_used, timeout, 0s) || is_used();
}

}  // namespace wireproof
