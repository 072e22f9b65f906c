#include "engine/probes/bench.h"

#include <fmt/format.h>

#include <algorithm>

namespace wireproof {
namespace {

// A marker is 4 bytes that are the bench's own, 2 of its flow's number, and 4 of its sequence
// number.
constexpr std::size_t marker_size = 10;
constexpr std::size_t most_strays = 256;
constexpr std::size_t most_pause_frames = 1'000'000;
constexpr double highest_load = 0.9;
/// Also the most by which a flow makes up for a stall, so that it sends no burst of its own.
constexpr int packets_per_turn = 8;
constexpr Duration retry_delay = 10us;

Buffer marker_of(const BenchFlow& flow, std::uint32_t sequence) {
  auto marker = flow.marker;
  append<4>(marker, sequence);
  return marker;
}

}  // namespace

Buffer BenchFlow::packet(std::uint32_t sequence) const {
  auto one = plan.packet;
  if (plan.vary) plan.vary(one, sequence);
  return one.encode(marker_of(*this, sequence));
}

Buffer BenchFlow::frame(std::uint32_t sequence) const {
  const auto bytes = packet(sequence);
  const auto header = decode_ip_packet(bytes).value().header;
  auto tagged = link;
  if (tagged.vlan) tagged.vlan->priority = header.dscp / 8;
  return encode_ethernet(tagged, ether_type(header.version()), bytes);
}

Bench::Bench(CaseContext& context, const std::vector<const PortConfig*>& ports)
    : context_(context), loop_(*context.rig.loop) {
  const auto& rig = context.rig;
  append<4>(magic_, context.random() | 0x80000000);
  for (const auto* port : ports) {
    rig.await_link(*port);
    const EthernetHeader link{rig.next_hop(*port, beyond_any_subnet(port->ip.begin()->first)),
                              rig.port(*port).mac(), rig.neighbour(*port).vlan};
    stations_[port->name] = {port, link, rig.line_rate(*port), {}, context.recorder.log(*port, 0)};
  }
  for (auto& [name, station] : stations_) station.losses = rig.port(*station.config).settle();
  attended_ = loop_.attend(*this);
}

BenchFlow& Bench::start(FlowPlan plan) {
  const auto& station = stations_.at(context_.rig.testbed.port(plan.from).name);
  auto& flow =
      flows_.emplace_back(BenchFlow{{}, std::move(plan), station.config, station.link, magic_});
  append<2>(flow.marker, flows_.size() - 1);
  if (const auto size = flow.packet(0).size(); size > flow.from->mtu) {
    flow.stop();
    throw Unsupported(fmt::format("the port {} has an MTU of {}, and the packets need {}",
                                  flow.from->name, flow.from->mtu, size));
  }
  flow.frame_size = flow.frame(0).size() + fcs_size;
  const auto bits = wire_bits(flow.frame_size);
  const auto asked = flow.plan.rate ? flow.plan.rate->bps : flow.plan.packets_per_second * bits;
  flow.interval = from_seconds(bits / std::min(asked, highest_load * station.speed.bps));
  flow.due = loop_.now();
  sending_.push_back(&flow);
  return flow;
}

bool Bench::send(const PortConfig& port, Bytes frame) {
  if (!context_.rig.port(port).queue(0).send(frame)) return false;
  if (auto* log = stations_.at(port.name).log) log->add(frame, loop_.now());
  return true;
}

Time Bench::send_pause(const PortConfig& port, const Pause& pause) {
  const auto frame = encode_pause(stations_.at(port.name).link.source, pause);
  Time time;
  const auto taken = [&] {
    time = loop_.now();
    return send(port, frame);
  };
  if (!loop_.ask_until(taken, 1s, retry_delay))
    throw Inconclusive("the tester port " + port.name + " took no pause frame");
  return time;
}

Storm& Bench::start_storm(const PortConfig& port, unsigned priority_mask) {
  const auto pause = Pause::of(priority_mask, longest_pause);
  const auto time = send_pause(port, pause);
  return storms_.emplace_back(Storm{&port, pause, time, time});
}

void Bench::end_storm(Storm& storm) {
  storm.raging = false;
  const auto time = send_pause(*storm.port, Pause::of(storm.pause.enabled, 0));
  storm.longest_gap = std::max(storm.longest_gap, time - storm.last);
}

Time Bench::refresh(Storm& storm) {
  const auto& station = stations_.at(storm.port->name);
  const auto period = pause_time(longest_pause / 4, station.speed);
  const auto now = loop_.now();
  if (now >= storm.last + period &&
      send(*storm.port, encode_pause(station.link.source, storm.pause))) {
    storm.longest_gap = std::max(storm.longest_gap, loop_.now() - storm.last);
    storm.last = now;
  }
  return storm.last + period;
}

Time Bench::send_due(BenchFlow& flow) {
  const auto& station = stations_.at(flow.from->name);
  for (int turn = 0; turn < packets_per_turn && !flow.done(); ++turn) {
    const auto now = loop_.now();
    const auto sequence = static_cast<std::uint32_t>(flow.sent.size());
    const auto ahead = sequence - flow.passed;
    if (ahead >= flow.plan.window) return never;
    if (flow.plan.obeys && now < station.paused_until[*flow.plan.obeys])
      return station.paused_until[*flow.plan.obeys];
    if (now < flow.due) break;
    if (!send(*flow.from, flow.frame(sequence))) return now + retry_delay;
    flow.sent.push_back({now, ahead});
    const auto share =
        flow.plan.uneven ? std::uniform_real_distribution(0.0, 2.0)(context_.random) : 1.0;
    flow.due = std::max(flow.due, now - packets_per_turn * flow.interval) +
               from_seconds(share * to_seconds(flow.interval));
  }
  return flow.done() ? never : flow.due;
}

void Bench::take_pause(Station& station, const Pause& pause, Seen seen) {
  for (std::size_t priority = 0; priority < priorities; ++priority) {
    if (!pause.names(priority)) continue;
    station.paused_until[priority] = seen.time + pause_time(pause.quanta[priority], station.speed);
    station.stops[priority] += pause.quanta[priority] != 0 ? 1 : 0;
  }
  if (pauses_.size() < most_pause_frames) pauses_.push_back(std::move(seen));
}

void Bench::take(Station& station, const RxFrame& frame) {
  if (station.log != nullptr) station.log->add(frame.bytes, frame.time);
  const auto seen = [&](std::size_t kept) {
    const auto bytes = frame.bytes.first(std::min(kept, frame.bytes.size()));
    return Seen{station.config->name,
                frame.time,
                frame.slack,
                {bytes.begin(), bytes.end()},
                frame.bytes.size()};
  };
  if (const auto view = decode_pause(frame.bytes))
    return take_pause(station, view->pause, seen(SIZE_MAX));
  const auto link = decode_ethernet(frame.bytes);
  const auto packet =
      link && link->header.destination == station.link.source ? decode_ip(*link) : std::nullopt;
  if (!packet) return;
  const auto marker = from_first(packet->payload, magic_);
  const auto number =
      marker.size() >= marker_size ? load<std::size_t, 2>(marker, 4) : flows_.size();
  if (number >= flows_.size() || load<std::uint32_t>(marker, 6) >= flows_[number].sent.size()) {
    if (strays.size() == most_strays) strays.pop_front();
    return strays.push_back(seen(SIZE_MAX));
  }
  auto& flow = flows_[number];
  const bool is_error =
      packet->header.protocol == IpProtocol::icmpv6 || packet->header.protocol == IpProtocol::icmp;
  auto& list = is_error ? flow.errors : flow.arrived;
  if (list.size() >= 2 * flow.sent.size() + burst_size) return;  // it is looping
  list.push_back(seen(flow.plan.kept_bytes));
  list.back().sequence = load<std::uint32_t>(marker, 6);
  if (!is_error) flow.passed = std::max(flow.passed, list.back().sequence + 1);
  ++context_.totals.frames;
}

Time Bench::poll() {
  std::size_t read = 0;
  context_.rig.serve([&](const PortConfig& port, const RxFrame& frame) {
    ++read;
    if (const auto found = stations_.find(port.name); found != stations_.end())
      take(found->second, frame);
  });
  auto next = never;
  for (auto& storm : storms_) next = std::min(next, storm.raging ? refresh(storm) : never);
  // A pause may be among the frames that are still to be read.
  if (read >= burst_size) return Time::min();
  std::erase_if(sending_, [](const BenchFlow* flow) { return flow->done(); });
  for (auto* flow : sending_) next = std::min(next, send_due(*flow));
  return next;
}

std::vector<const Seen*> Bench::pauses(const PortConfig& port, Time since) const {
  std::vector<const Seen*> found;
  for (const auto& frame : pauses_) {
    if (frame.port == port.name && frame.time >= since) found.push_back(&frame);
  }
  return found;
}

std::size_t Bench::stops(const PortConfig& port, std::size_t priority) const {
  return stations_.at(port.name).stops.at(priority);
}

void Bench::require_nothing_lost() {
  for (const auto& [name, station] : stations_) {
    const auto now = context_.rig.port(*station.config).settle();
    const auto lost = now.unread - station.losses.unread + now.unsent - station.losses.unsent;
    if (lost != 0)
      throw Inconclusive(fmt::format("the tester port {} lost {} frames itself", name, lost));
  }
}

}  // namespace wireproof
