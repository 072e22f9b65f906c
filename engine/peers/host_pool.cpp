#include "engine/peers/host_pool.h"

#include <algorithm>
#include <utility>

#include "harness/wire/ethernet/pause.h"

namespace wireproof {
namespace {

/// A port that has to be polled makes up for a poll that came up to this late.
constexpr Duration catch_up_time = 1ms;
/// A timer must not run out while its answer waits to be read, so several bursts are read in one
/// turn. There is a limit, since the answers to a sender that never pauses must leave too.
constexpr int most_bursts_in_a_turn = 4;
/// A full port is tried again once it has had the time to send a frame of this size.
constexpr std::size_t retry_frame_size = 1024;
constexpr Duration shortest_retry_period = 10us;
constexpr Duration longest_retry_period = 500us;
constexpr double least_load = 0.001;

}  // namespace

double read_load(SettingsTable& table, const std::string& name, const std::string& usual) {
  const auto load = table.share(name, usual);
  if (load < least_load) table.refuse(name, "must be at least 0.1%");
  return load;
}

HostPool::~HostPool() {
  for_each_port([](HostIndex /*host*/, Port& port) { port.on_arrival({}); });
}

void HostPool::for_each_port(const std::function<void(HostIndex, Port&)>& act) {
  for (HostIndex host = 0; host < hosts_.size(); ++host) {
    const auto& group = hosts_[host].ports;
    for (std::size_t plane = 0; plane < group.size(); ++plane) act(host, group.port(plane));
  }
}

HostIndex HostPool::add(const std::vector<const PortConfig*>& ports, double load,
                        PortGroup::Role role) {
  auto& host = hosts_.emplace_back(attempt_, ports, role, thread_);
  host.retry_period = longest_retry_period;
  host.paces.reserve(ports.size());
  for (const auto* port : ports) {
    const auto line_rate = attempt_.rig.line_rate(*port).bps;
    host.paces.push_back({.bits_per_second = load * line_rate, .free_at = attempt_.loop.now()});
    const auto frame_time = from_seconds(wire_bits(retry_frame_size) / line_rate);
    host.retry_period = std::clamp(frame_time, shortest_retry_period, host.retry_period);
  }
  return hosts_.size() - 1;
}

double HostPool::paced_rate(HostIndex host) const {
  double total = 0;
  for (const auto& pace : hosts_.at(host).paces) total += pace.bits_per_second;
  return total;
}

void HostPool::start() {
  ports_announce_ = true;
  for_each_port([this](HostIndex host, Port& port) {
    if (!port.on_arrival([this, host] { wake(host); })) ports_announce_ = false;
    wake(host);
  });
  running_ = attempt_.loop.attend(*this);
}

void HostPool::begin() {
  for (auto& host : hosts_) host.ports.attach_thread();
}

void HostPool::end() {
  for (auto& host : hosts_) host.ports.detach_thread();
}

void HostPool::schedule(HostIndex host, Time due) {
  auto& planned = hosts_[host].due;
  if (due >= planned) return;
  agenda_.erase({planned, host});
  planned = due;
  agenda_.emplace(due, host);
}

PlaneMask HostPool::Host::planes_free_at(Time now) const {
  PlaneMask free = 0;
  PlaneMask plane = 1;
  for (const auto& pace : paces) {
    if (pace.held_until() <= now) free |= plane;
    plane <<= 1;
  }
  return free;
}

Time HostPool::Host::next_release(Time now) const {
  auto release = never;
  for (const auto& pace : paces) {
    if (pace.held_until() > now) release = std::min(release, pace.held_until());
  }
  return release;
}

Time HostPool::gather_burst(Host& host, Time now) {
  const auto earliest = ports_announce_ ? now : now - catch_up_time;
  const PlaneMask clear = host.ports.flush();
  const auto retry = clear == host.ports.all_ports() ? never : now + host.retry_period;
  for (gathered_ = 0; gathered_ < burst_size; ++gathered_) {
    const auto ready = clear & host.planes_free_at(now);
    if (ready == 0) return std::min(retry, host.next_release(now));
    auto& outgoing = burst_[gathered_];
    outgoing.plane = 0;
    outgoing.left_out = 0;
    if (!host.endpoint->next_frame(ready, now, outgoing)) {
      const auto timer = host.endpoint->next_timer();
      return std::min({retry, host.next_release(now), timer > now ? timer : never});
    }
    auto& pace = host.paces[outgoing.plane];
    const auto size = outgoing.frame.size() + outgoing.left_out + fcs_size;
    if (std::exchange(pace.last_size, size) != size)
      pace.last_time = from_seconds(wire_bits(size) / pace.bits_per_second);
    pace.free_at = std::max(pace.held_until(), earliest) + pace.last_time;
  }
  backlog_since_ = now;
  return now;
}

void HostPool::send_burst(Host& host) {
  std::array<const FrameParts*, burst_size> frames{};
  for (std::size_t plane = 0; plane < host.paces.size(); ++plane) {
    std::size_t count = 0;
    for (const auto& outgoing : std::span(burst_).first(gathered_)) {
      if (outgoing.plane == plane) frames[count++] = &outgoing.frame;
    }
    if (count != 0) host.ports.send(plane, std::span(frames).first(count));
  }
}

/// IEEE 802.1Q §36.1.3.2: a pause frame replaces the time of the one before.
void HostPool::take_pause(Host& host, std::size_t plane, const RxFrame& frame) {
  const auto view = decode_pause(frame.bytes);
  if (!view || !host.priority || !view->pause.names(*host.priority)) return;
  const auto length = pause_time(view->pause.quanta[*host.priority], host.ports.line_rate(plane));
  host.paces[plane].paused_until = frame.time + length;
  host.endpoint->note_pause(frame, frame.time + length);
}

Time HostPool::serve(Host& host, Time now) {
  const auto receive = [&](std::size_t plane, const RxFrame& frame) {
    if (content_of(frame.bytes).type == EtherType::mac_control) {
      take_pause(host, plane, frame);
    } else {
      host.endpoint->receive(plane, frame);
    }
  };
  bool has_more = true;
  for (int bursts = 0; has_more && bursts < most_bursts_in_a_turn; ++bursts) {
    has_more = host.ports.read(receive);
    host.endpoint->end_burst();
    if (has_more) backlog_since_ = now;
  }
  host.endpoint->advance(now);
  auto due = gather_burst(host, now);
  send_burst(host);
  if (host.ports.flush() != host.ports.all_ports()) due = std::min(due, now + host.retry_period);
  return has_more ? now : due;
}

Time HostPool::poll() {
  const auto now = attempt_.loop.now();
  auto& delays = attempt_.watch.account_of(thread_);
  if (backlog_since_ != never) delays.note_backlog(std::exchange(backlog_since_, never), now);
  if (!agenda_.empty() && agenda_.begin()->first < now)
    delays.note_delay(agenda_.begin()->first, now);
  if (!ports_announce_) {
    for (HostIndex host = 0; host < hosts_.size(); ++host) schedule(host, now);
  }
  // A host that has more to do goes behind all the others that are due.
  const auto next_turn = now + 1ns;
  while (!agenda_.empty() && agenda_.begin()->first <= now) {
    const auto host = agenda_.begin()->second;
    agenda_.erase(agenda_.begin());
    hosts_[host].due = never;
    schedule(host, std::max(serve(hosts_[host], now), next_turn));
  }
  return agenda_.empty() ? never : agenda_.begin()->first;
}

}  // namespace wireproof
