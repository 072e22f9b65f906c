#include "engine/probes/probe_ports.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {
namespace {

// A marker is a signature of 4 bytes, the flow's number in 2, and the sequence number in 4.
constexpr std::size_t flow_number_offset = 4;
constexpr std::size_t sequence_offset = 6;
constexpr std::size_t marker_size = 10;
/// With this bit set, a signature is never taken for a run of zeros.
constexpr std::uint32_t signature_bit = 0x80000000;

constexpr std::size_t most_strays = 256;
constexpr std::size_t most_pause_frames = 1'000'000;
constexpr double highest_load = 0.9;
constexpr Duration retry_delay = 10us;
constexpr Duration pause_send_timeout = 1s;
/// A storm renews its pause when this many of the quanta have passed.
constexpr std::uint32_t quanta_between_renewals = longest_pause / 4;
/// On a slow port it does so at least this often, since a watchdog looks for pauses that arrive.
constexpr Duration longest_renewal_period = 10ms;

std::size_t sent_after(const ProbeFlow& flow, Time time) {
  return flow.sent.end() - std::ranges::upper_bound(flow.sent, time, {}, &PacketLog::Sent::time);
}

}  // namespace

ProbePorts::ProbePorts(Attempt& attempt, const std::vector<const PortConfig*>& ports,
                       IpVersion version)
    : attempt_(attempt),
      loop_(attempt.loop),
      group_(attempt, ports, PortGroup::Role::own_hosts, PortGroup::Reach::any_host),
      pause_states_(ports.size()) {
  append<4>(signature_, attempt.random() | signature_bit);
  std::vector<IpAddress> peers;
  for (const auto* port : ports) {
    for (const auto& entry : port->ip) peers.push_back(entry.second.address.address);
  }
  group_.resolve_paths(version, peers);
  attended_ = loop_.attend(*this);
}

std::size_t ProbePorts::number_of(const PortConfig& port) const {
  for (std::size_t number = 0; number < group_.size(); ++number) {
    if (group_.config(number).name == port.name) return number;
  }
  throw TesterError("the case uses the port " + port.name + ", which it did not ask for");
}

ProbeFlow& ProbePorts::start(FlowPlan plan) {
  ProbeFlow flow;
  flow.from = &attempt_.rig.testbed.port(plan.from);
  flow.plan = std::move(plan);
  const auto& packet = flow.plan.packet;
  const auto& outermost = packet.tunnel ? packet.tunnel->ip : packet.ip;
  flow.link = group_.link_to(number_of(*flow.from), outermost.destination);
  flow.marker = signature_;
  append<2>(flow.marker, flows_.size());
  if (const auto size = flow.packet(0).size(); size > flow.from->mtu) {
    throw Unsupported(fmt::format("the port {} has an MTU of {}, and the packets need {}",
                                  flow.from->name, flow.from->mtu, size));
  }
  flow.frame_size = flow.frame(0).size() + fcs_size;
  const auto bits = wire_bits(flow.frame_size);
  const auto asked = flow.plan.rate ? flow.plan.rate->bps : flow.plan.packets_per_second * bits;
  flow.interval = from_seconds(bits / std::min(asked, highest_load * line_rate(*flow.from).bps));
  flow.due = loop_.now();
  sending_.push_back(&flows_.emplace_back(std::move(flow)));
  return flows_.back();
}

bool ProbePorts::wait_for(const std::function<bool()>& condition, Duration timeout) const {
  return group_.run_until(condition, loop_.now() + timeout);
}

void ProbePorts::listen(Duration length) const {
  wait_for([] { return false; }, length);
}

bool ProbePorts::try_send_pause(const PortConfig& port, const Pause& pause) {
  const auto number = number_of(port);
  return group_.try_send(number, encode_pause(group_.link(number).source, pause));
}

Time ProbePorts::send_pause(const PortConfig& port, const Pause& pause) {
  return send_pause(port, encode_pause(group_.link(number_of(port)).source, pause));
}

Time ProbePorts::send_pause(const PortConfig& port, const Buffer& frame) {
  Time time;
  const auto is_taken = [&] {
    time = loop_.now();
    return group_.try_send(number_of(port), frame);
  };
  if (!loop_.ask_until(is_taken, pause_send_timeout, retry_delay))
    throw Inconclusive("the tester port " + port.name + " took no pause frame");
  return time;
}

PauseStorm& ProbePorts::start_storm(const PortConfig& port, unsigned priority_mask) {
  const auto pause = Pause::of(priority_mask, longest_pause);
  const auto time = send_pause(port, pause);
  storms_.push_back({.port = &port, .pause = pause, .first = time, .last = time});
  return storms_.back();
}

void ProbePorts::end_storm(PauseStorm& storm) {
  storm.has_ended = true;
  const auto time = send_pause(*storm.port, Pause::of(storm.pause.enabled, 0));
  storm.longest_gap = std::max(storm.longest_gap, time - storm.last);
}

Time ProbePorts::refresh(PauseStorm& storm) {
  if (storm.has_ended) return never;
  const auto period =
      std::min(pause_time(quanta_between_renewals, line_rate(*storm.port)), longest_renewal_period);
  const auto now = loop_.now();
  if (now >= storm.last + period && try_send_pause(*storm.port, storm.pause)) {
    storm.longest_gap = std::max(storm.longest_gap, loop_.now() - storm.last);
    storm.last = now;
  }
  return storm.last + period;
}

/// A packet that is due while the link is down counts as sent, so that it shows as an outage.
bool ProbePorts::try_send(const ProbeFlow& flow, std::uint32_t sequence) {
  const auto port = number_of(*flow.from);
  auto frame = flow.frame(sequence);
  if (group_.try_send(port, frame)) return true;
  if (group_.port(port).link_up()) return false;
  group_.send(port, std::move(frame));
  return true;
}

Time ProbePorts::send_due(ProbeFlow& flow) {
  const auto& obeyed = flow.plan.obeys;
  const auto paused_until =
      obeyed ? pause_states_[number_of(*flow.from)].at(*obeyed).paused_until : Time::min();
  for (int turn = 0; turn < flow.plan.packets_per_turn && !flow.done(); ++turn) {
    const auto now = loop_.now();
    const auto sequence = static_cast<std::uint32_t>(flow.sent.size());
    const auto ahead = sequence - flow.arrived_up_to;
    if (ahead >= flow.plan.window) return never;
    if (now < paused_until) return paused_until;
    if (now < flow.due) break;
    if (!try_send(flow, sequence)) return now + retry_delay;
    flow.sent.push_back({.time = now, .ahead = ahead});
    const auto share =
        flow.plan.uneven ? std::uniform_real_distribution(0.0, 2.0)(attempt_.random) : 1.0;
    flow.due = std::max(flow.due, now - flow.plan.packets_per_turn * flow.interval);
    flow.due += from_seconds(share * to_seconds(flow.interval));
  }
  return flow.done() ? never : flow.due;
}

ReceivedFrame ProbePorts::keep(std::size_t port, const RxFrame& frame, std::size_t kept_bytes) {
  const auto bytes = frame.bytes.first(std::min(kept_bytes, frame.bytes.size()));
  return {.port = group_.config(port).name,
          .time = frame.time,
          .slack = frame.slack,
          .frame = {bytes.begin(), bytes.end()},
          .size = frame.bytes.size(),
          .order = frames_kept_++};
}

void ProbePorts::take_pause(std::size_t port, const Pause& pause, ReceivedFrame received) {
  const auto& config = group_.config(port);
  for (std::size_t priority = 0; priority < priorities; ++priority) {
    if (!pause.names(priority)) continue;
    auto& state = pause_states_[port][priority];
    state.paused_until = received.time + pause_time(pause.quanta[priority], line_rate(config));
    if (pause.quanta[priority] == 0) continue;
    ++state.stops;
    for (auto& flow : flows_) {
      if (flow.plan.obeys != priority || flow.from->name != config.name) continue;
      const auto overrun = sent_after(flow, received.earliest());
      flow.sent_into_pause = std::max(flow.sent_into_pause, overrun);
      flow.sent_into_all_pauses += overrun;
    }
  }
  if (pauses_.size() < most_pause_frames) pauses_.push_back(std::move(received));
}

void ProbePorts::take(std::size_t port, const RxFrame& frame) {
  if (const auto view = decode_pause(frame.bytes)) {
    take_pause(port, view->pause, keep(port, frame));
    return;
  }
  const auto link = decode_ethernet(frame.bytes);
  if (!link || link->header.destination != group_.link(port).source) return;
  const auto packet = decode_ip(*link);
  if (!packet) return;

  const auto marker = from_first(packet->payload, signature_);
  const bool has_marker = marker.size() >= marker_size;
  const auto number = has_marker ? load<std::size_t, 2>(marker, flow_number_offset) : SIZE_MAX;
  const auto sequence = has_marker ? load<std::uint32_t>(marker, sequence_offset) : 0;
  if (number >= flows_.size() || sequence >= flows_[number].sent.size()) {
    if (strays.size() == most_strays) strays.pop_front();
    strays.push_back(keep(port, frame));
    return;
  }

  auto& flow = flows_[number];
  const auto protocol = packet->header.protocol;
  const bool is_error = protocol == IpProtocol::icmpv6 || protocol == IpProtocol::icmp;
  auto& list = is_error ? flow.errors : flow.arrived;
  const bool is_looping = list.size() >= 2 * flow.sent.size() + burst_size;
  if (is_looping) return;
  list.push_back(keep(port, frame, flow.plan.kept_bytes));
  list.back().sequence = sequence;
  if (!is_error) flow.arrived_up_to = std::max(flow.arrived_up_to, sequence + 1);
  ++attempt_.totals.frames;
}

Time ProbePorts::poll() {
  const bool has_more =
      group_.read([this](std::size_t port, const RxFrame& frame) { take(port, frame); });
  auto next = never;
  for (auto& storm : storms_) next = std::min(next, refresh(storm));
  // A pause may be among the frames that are still to be read, so no flow sends before them.
  if (has_more) return Time::min();
  std::erase_if(sending_, [](const ProbeFlow* flow) { return flow->done(); });
  for (auto* flow : sending_) next = std::min(next, send_due(*flow));
  return next;
}

std::vector<const ReceivedFrame*> ProbePorts::pauses(const PortConfig& port, Time since) const {
  std::vector<const ReceivedFrame*> found;
  for (const auto& frame : pauses_) {
    if (frame.port == port.name && frame.time >= since) found.push_back(&frame);
  }
  return found;
}

std::size_t ProbePorts::stops(const PortConfig& port, std::size_t priority) const {
  return pause_states_[number_of(port)].at(priority).stops;
}

}  // namespace wireproof
