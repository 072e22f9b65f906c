#include "engine/python/script_ports.h"

#include <fmt/core.h>

#include <utility>

namespace wireproof {
namespace {

constexpr std::size_t most_unread = 20'000;
/// The evidence of a breach holds this many of the latest frames.
constexpr std::size_t frames_remembered = 32;
/// A port that takes no frame for this long is out of order.
constexpr Duration longest_wait_to_send = 10s;

const IpAddress& address_of(const PortConfig& port, IpVersion version) {
  if (port.ip.contains(version)) return port.ip.at(version).address.address;
  throw Unsupported(
      fmt::format("the port {} has no IPv{} address", port.name, static_cast<unsigned>(version)));
}

}  // namespace

ScriptPort* ScriptPorts::find(const PortConfig& config) {
  const auto found =
      std::ranges::find_if(ports_, [&](const ScriptPort& port) { return &port.config == &config; });
  return found != ports_.end() ? &*found : nullptr;
}

ScriptPort& ScriptPorts::open(const PortConfig& config) {
  auto& port = ports_.emplace_back(attempt_, config);
  if (!polling_) polling_ = attempt_.loop.attend(*this);
  return port;
}

ScriptPorts::Path ScriptPorts::path(ScriptPort& from, const ScriptPort& to, IpVersion version) {
  const IpHeader ip{.source = address_of(from.config, version),
                    .destination = address_of(to.config, version)};
  if (!from.next_hops.contains(ip.destination)) {
    // The rig reads the ports itself while it resolves an address, and keeps no frame.
    poll();
    polling_.reset();
    from.group.resolve(ip.destination);
    polling_ = attempt_.loop.attend(*this);
    from.next_hops[ip.destination] = from.group.link(0);
  }
  return {.ethernet = from.next_hops[ip.destination], .ip = ip};
}

Time ScriptPorts::send(ScriptPort& port, Buffer frame) {
  frame.resize(std::max(frame.size(), shortest_frame));
  const auto offered = attempt_.loop.now();
  remember({port.config.name, offered, frame, frame.size(), "sent"});
  port.group.send(0, frame);
  if (!attempt_.loop.run_for([&] { return port.group.flush() != 0; }, longest_wait_to_send))
    throw Inconclusive("the tester port " + port.config.name + " takes no frames");
  return offered;
}

std::optional<EvidenceFrame> ScriptPorts::receive(ScriptPort& port, Time deadline) {
  if (!port.group.run_until([&] { return !port.unread.empty(); }, deadline)) return std::nullopt;
  if (port.unread.front().earliest > deadline) return std::nullopt;
  auto frame = std::move(port.unread.front().frame);
  port.unread.pop_front();
  return frame;
}

std::optional<std::size_t> ScriptPorts::cite(const EvidenceFrame* culprit) const {
  std::optional<std::size_t> cited;
  for (const auto& frame : latest_) {
    const auto number = attempt_.evidence.add(frame);
    if (culprit == nullptr || (frame.time == culprit->time && frame.bytes == culprit->bytes))
      cited = number;
  }
  if (culprit != nullptr && !cited) cited = attempt_.evidence.add(*culprit);
  return cited;
}

void ScriptPorts::remember(EvidenceFrame frame) {
  latest_.push_back(std::move(frame));
  if (latest_.size() > frames_remembered) latest_.pop_front();
}

void ScriptPorts::take(ScriptPort& port, const RxFrame& frame) {
  if (intercept && intercept(port, frame.bytes)) return;
  const auto& name = port.config.name;
  EvidenceFrame kept{
      name, frame.time, {frame.bytes.begin(), frame.bytes.end()}, frame.bytes.size()};
  remember(kept);
  if (port.unread.size() < most_unread) {
    port.unread.push_back({.frame = std::move(kept), .earliest = frame.time - frame.slack});
    return;
  }
  const auto why =
      fmt::format("port {} lost frames, since the script left {} unread", name, most_unread);
  attempt_.watch.note_dropped(1, why);
  if (!std::exchange(port.has_overflowed, true)) attempt_.findings.raise_doubt("the tester " + why);
}

Time ScriptPorts::poll() {
  bool is_busy = false;
  for (auto& port : ports_) {
    const bool more_to_read =
        port.group.read([&](std::size_t /*plane*/, const RxFrame& frame) { take(port, frame); });
    const bool more_to_send = port.group.flush() == 0;
    is_busy = is_busy || more_to_read || more_to_send;
  }
  return is_busy ? Time::min() : never;
}

}  // namespace wireproof
