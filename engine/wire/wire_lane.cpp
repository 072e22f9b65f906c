#include "engine/wire/wire_lane.h"

#include <algorithm>

namespace wireproof {
namespace {

/// A poll makes up to this many rounds of the ports, over which the loop's own cost is spread.
constexpr int most_rounds_in_a_poll = 8;
/// A busy side is read up to this many times in a round, which spares looks at an idle one.
constexpr int most_reads_in_a_round = 4;
/// A crossing holds the frames of a whole round, so that one side cannot shut the other out.
constexpr std::size_t reads_in_a_crossing = std::size_t{2} * most_reads_in_a_round;

Buffer copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

WireSide opposite(WireSide side) { return side == WireSide::near ? WireSide::far : WireSide::near; }

/// Returns the time from which the frame may have waited for a lane that `started` then.
Time earliest_arrival(const RxFrame& frame, Time started) {
  return std::max(frame.time - frame.slack, started);
}

}  // namespace

WireLane::WireLane(Attempt& attempt, const Ports& near, const Ports& far, const QueueShare& share,
                   WireInspector inspect)
    : attempt_(attempt),
      delays_(attempt.watch.account_of(share.thread)),
      number_(share.index),
      inspect_(std::move(inspect)) {
  side(WireSide::near)
      .ports.emplace(attempt, near, PortGroup::Role::transparent, PortGroup::Reach::own_host,
                     share);
  side(WireSide::far)
      .ports.emplace(attempt, far, PortGroup::Role::transparent, PortGroup::Reach::own_host, share);
  started_ = attempt.loop.now();
}

WireLane::WireLane(Attempt& attempt, const PortConfig& near, const IpAddress& nic, PlayedNic& far,
                   WireInspector inspect)
    : attempt_(attempt),
      delays_(attempt.watch.account_of(nullptr)),
      inspect_(std::move(inspect)),
      played_host_(&far),
      played_type_(ether_type(nic.version())) {
  auto& ports = side(WireSide::near).ports;
  ports.emplace(attempt, Ports{&near}, PortGroup::Role::one_host);
  ports->resolve(nic);
  started_ = attempt.loop.now();
}

void WireLane::cross_to(WireLane& other) {
  const auto largest_read =
      std::max(sides_[0].ports.value().largest_read(), sides_[1].ports.value().largest_read());
  const auto added = to_lanes_.try_emplace(other.number_, reads_in_a_crossing * largest_read);
  other.from_lanes_.push_back(&added.first->second);
}

void WireLane::listen_until(Time deadline) {
  for (const auto& each : sides_) {
    if (each.ports) each.ports->run_until([] { return false; }, deadline);
  }
}

void WireLane::begin() {
  for (auto& each : sides_) {
    if (each.ports) each.ports->attach_thread();
  }
}

void WireLane::end() {
  for (auto& each : sides_) {
    if (each.ports) each.ports->detach_thread();
  }
}

Time WireLane::poll() {
  bool has_more = true;
  bool was_busy = false;
  bool is_blocked = false;
  has_handed_over_ = false;
  for (int round = 0; has_more && !is_blocked && round < most_rounds_in_a_poll; ++round) {
    has_more = read(WireSide::near);
    // Otherwise these frames would seem to have waited until the far side had been read too.
    if (has_more) flush();
    if (read(WireSide::far)) has_more = true;
    if (has_more) was_busy = true;
    for (auto* crossing : from_lanes_)
      crossing->take_all([this](auto... arrival) { take(arrival...); });
    while (!held_.empty() && held_.begin()->first <= attempt_.loop.now())
      release(held_.begin(), held_.begin()->first);
    if (played_host_ != nullptr) send_for_played_host();
    is_blocked = flush();
  }
  // A lane that has only just caught up will soon have more, so its thread must not go to sleep.
  if (was_busy || is_blocked || has_handed_over_) return Time::min();
  const auto next_release = held_.empty() ? never : held_.begin()->first;
  return std::min(next_release, played_host_ != nullptr ? played_host_->timer() : never);
}

bool WireLane::read(WireSide from) {
  for (int reads = 0; reads < most_reads_in_a_round; ++reads) {
    if (!read_once(from)) return reads != 0;
  }
  return true;
}

bool WireLane::read_once(WireSide from) {
  auto& ports = side(from).ports;
  if (!ports) return false;
  // While another lane is behind, the frames that may be for it wait in the ports' long rings.
  for (const auto& [lane, crossing] : to_lanes_) {
    if (crossing.room() < ports->largest_read()) return true;
  }
  if (played_host_ != nullptr)
    return ports->read([&](std::size_t plane, const RxFrame& frame) { take(from, plane, frame); });
  return ports->read_bursts([&](const PortGroup::Burst& burst) { take_burst(from, burst); });
}

[[gnu::flatten]] void WireLane::take_burst(WireSide from, const PortGroup::Burst& burst) {
  const auto largest_size = side(opposite(from)).ports.value().largest_frame(burst.port);
  admitted_.clear();
  for (const auto& arrived : burst.frames) {
    if (admit(from, burst.port, arrived.bytes, largest_size)) [[likely]]
      admitted_.emplace_back(from, burst.port, number_, arrived);
  }
  if (admitted_.empty()) return;
  inspect_(admitted_);

  // The frames that pass untouched go on in runs, each of which lies side by side in the burst.
  const auto* run_start = burst.frames.data();
  const auto* run_end = run_start;
  for (const auto& frame : admitted_) {
    const bool is_untouched = passes_untouched(frame);
    if (is_untouched && &frame.arrived == run_end) [[likely]] {
      ++run_end;
      continue;
    }
    forward(opposite(from), burst, {run_start, run_end});
    run_end = &frame.arrived + 1;
    run_start = is_untouched ? &frame.arrived : run_end;
    if (!is_untouched) route(frame);
  }
  forward(opposite(from), burst, {run_start, run_end});
}

void WireLane::forward(WireSide to, const PortGroup::Burst& burst, std::span<const RxFrame> run) {
  if (run.empty()) return;
  auto& out = side(to);
  out.waiting_since = std::min(out.waiting_since, earliest_arrival(run.front(), started_));
  out.ports.value().forward(burst.port, burst.queue, run);
}

void WireLane::take(WireSide from, std::size_t plane, const RxFrame& arrived) {
  const auto& out = side(opposite(from)).ports;
  if (!admit(from, plane, arrived.bytes, out ? out->largest_frame(plane) : SIZE_MAX)) return;
  WireFrame frame(from, plane, number_, arrived);
  inspect_({&frame, 1});
  route(frame);
}

bool WireLane::admit(WireSide from, std::size_t plane, Bytes frame, std::size_t largest_size) {
  const auto content = content_of(frame);
  if (content.payload.empty()) return false;
  if (content.type == EtherType::mac_control) [[unlikely]] {
    ++pause_frames_;
    return false;
  }
  if (frame.size() > largest_size) [[unlikely]] {
    note_oversize({opposite(from), plane});
    return false;
  }
  return true;
}

void WireLane::note_oversize(const Exit& exit) {
  const auto& [to, plane] = exit;
  const auto& port = side(to).ports.value().config(plane);
  attempt_.watch.note_dropped(
      1, "dropped a frame that was larger than the MTU of the port " + port.name);
}

void WireLane::hand_over(const WireFrame& frame) {
  to_lanes_.at(frame.lane).add(frame);
  has_handed_over_ = true;
}

bool WireLane::passes_untouched(const WireFrame& frame) const {
  if (frame.lane != number_ || frame.treatment().action != Impairment::none) return false;
  if (reordered_.empty() || !frame.flow) return true;
  return !reordered_.contains({{opposite(frame.from), frame.plane}, *frame.flow});
}

/// Every frame that is not held goes to its port at once, which is what keeps their order.
void WireLane::route(const WireFrame& frame) {
  if (frame.lane != number_) {
    hand_over(frame);
    return;
  }
  const auto action = frame.treatment().action;
  if (action == Impairment::drop) return;
  const Exit exit{opposite(frame.from), frame.plane};
  const auto due = frame.arrived.time + frame.treatment().delay;
  if (action == Impairment::delay) {
    held_.emplace(due, HeldFrame{exit, copy_of(frame.bytes())});
    return;
  }
  const Flow flow{exit, frame.flow.value_or(0)};
  const auto overtaken = frame.flow ? reordered_.find(flow) : reordered_.end();
  if (action == Impairment::reorder && overtaken == reordered_.end()) {
    const auto held = held_.emplace(due, HeldFrame{exit, copy_of(frame.bytes())});
    if (!frame.flow) return;
    held->second.awaited = flow;
    reordered_[flow] = held;
    return;
  }
  const auto ready_since = earliest_arrival(frame.arrived, started_);
  send_copy(exit, frame.bytes(), ready_since);
  if (action == Impairment::duplicate && frame.treatment().delay == 0s) {
    send_copy(exit, frame.bytes(), ready_since);
  } else if (action == Impairment::duplicate) {
    held_.emplace(due, HeldFrame{exit, copy_of(frame.bytes())});
  }
  if (overtaken != reordered_.end()) release(overtaken->second, ready_since);
}

void WireLane::send_copy(const Exit& exit, Bytes bytes, Time ready_since) {
  const auto& [to, plane] = exit;
  auto& out = side(to);
  out.waiting_since = std::min(out.waiting_since, ready_since);
  if (out.ports) {
    out.ports->queue(plane, bytes);
    return;
  }
  const auto packet = decode_ip(decode_ethernet(bytes).value());
  if (packet) played_host_->receive(*packet, attempt_.loop.now());
}

void WireLane::release(HeldFrames::iterator held, Time ready_since) {
  const auto frame = std::move(held->second);
  held_.erase(held);
  if (frame.awaited) reordered_.erase(*frame.awaited);
  send_copy(frame.exit, frame.bytes, ready_since);
}

void WireLane::send_for_played_host() {
  const auto& link = side(WireSide::near).ports.value().link(0);
  const auto now = attempt_.loop.now();
  while (const auto packet = played_host_->next(now)) {
    const auto bytes = encode_ethernet(link, played_type_, *packet);
    take(WireSide::far, 0, {.bytes = bytes, .time = now});
  }
}

bool WireLane::flush() {
  const auto since = std::min(sides_[0].waiting_since, sides_[1].waiting_since);
  if (since == never) return false;
  bool is_blocked = false;
  for (auto& out : sides_) {
    if (out.waiting_since == never) continue;
    if (!out.ports || out.ports->flush() == out.ports->all_ports()) {
      out.waiting_since = never;
    } else {
      is_blocked = true;
    }
  }
  // A cable would not have kept the frames at all, so even a short wait is time that is lost.
  const auto now = attempt_.loop.now();
  delays_.note_delay(since, now);
  delays_.note_backlog(since, now);
  return is_blocked;
}

}  // namespace wireproof
