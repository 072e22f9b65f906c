#include "engine/wire/impairing_wire.h"

#include <algorithm>

namespace wireproof {
namespace {

Buffer copy_of(Bytes bytes) { return {bytes.begin(), bytes.end()}; }

WireSide opposite(WireSide side) { return side == WireSide::near ? WireSide::far : WireSide::near; }

}  // namespace

bool WireFrame::impair(const Treatment& treatment) {
  if (alters_frame(treatment.action)) {
    auto altered = copy_of(arrived.bytes);
    if (!alter(altered, treatment)) return false;
    altered_ = std::move(altered);
  }
  treatment_ = treatment;
  return true;
}

ImpairingWire::ImpairingWire(Attempt& attempt, const Ports& near, const Ports& far,
                             Inspector inspect)
    : attempt_(attempt), inspect_(std::move(inspect)) {
  if (near.size() != far.size()) throw Unsupported("the two NICs have different numbers of ports");
  side(WireSide::near).ports.emplace(attempt, near, PortGroup::Role::transparent);
  side(WireSide::far).ports.emplace(attempt, far, PortGroup::Role::transparent);
  started_ = attempt.loop.now();
  attended_ = attempt.loop.attend(*this);
}

ImpairingWire::ImpairingWire(Attempt& attempt, const PortConfig& near, const IpAddress& nic,
                             PlayedNic& far, Inspector inspect)
    : attempt_(attempt),
      inspect_(std::move(inspect)),
      played_host_(&far),
      played_type_(nic.version() == IpVersion::v4 ? EtherType::ipv4 : EtherType::ipv6) {
  auto& ports = side(WireSide::near).ports;
  ports.emplace(attempt, Ports{&near}, PortGroup::Role::one_host);
  ports->resolve(nic);
  started_ = attempt.loop.now();
  attended_ = attempt.loop.attend(*this);
}

void ImpairingWire::listen_for(Duration time) {
  const auto deadline = attempt_.loop.now() + time;
  for (const auto& each : sides_) {
    if (each.ports) each.ports->run_until([] { return false; }, deadline);
  }
}

Time ImpairingWire::poll() {
  bool is_busy = false;
  for (const auto from : {WireSide::near, WireSide::far}) {
    auto& ports = side(from).ports;
    const auto receive = [&](std::size_t plane, const RxFrame& frame) { take(from, plane, frame); };
    if (ports && ports->read(receive)) is_busy = true;
  }
  while (!held_.empty() && held_.begin()->first <= attempt_.loop.now())
    release(held_.begin(), held_.begin()->first);
  if (played_host_ != nullptr) send_for_played_host();
  for (auto& out : sides_) {
    if (flush(out)) is_busy = true;
  }
  if (is_busy) return Time::min();
  const auto next_release = held_.empty() ? never : held_.begin()->first;
  return std::min(next_release, played_host_ != nullptr ? played_host_->timer() : never);
}

void ImpairingWire::take(WireSide from, std::size_t plane, const RxFrame& arrived) {
  const auto link = decode_ethernet(arrived.bytes);
  if (!link) return;
  if (link->type == EtherType::mac_control) {
    ++pause_frames_;
    return;
  }
  const auto& out = side(opposite(from)).ports;
  if (out && !out->fits(plane, arrived.bytes.size())) {
    attempt_.watch.note_dropped(
        1, "dropped a frame that was larger than the MTU of the port " + out->config(plane).name);
    return;
  }
  WireFrame frame(from, plane, arrived);
  inspect_(frame);
  route(frame);
}

/// Every frame that is not held goes through `forward` at once, which is what keeps their order.
void ImpairingWire::route(const WireFrame& frame) {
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
  const auto ready_since = std::max(frame.arrived.time - frame.arrived.slack, started_);
  forward(exit, copy_of(frame.bytes()), ready_since);
  if (action == Impairment::duplicate && frame.treatment().delay == 0s) {
    forward(exit, copy_of(frame.bytes()), ready_since);
  } else if (action == Impairment::duplicate) {
    held_.emplace(due, HeldFrame{exit, copy_of(frame.bytes())});
  }
  if (overtaken != reordered_.end()) release(overtaken->second, ready_since);
}

void ImpairingWire::forward(const Exit& exit, Buffer bytes, Time ready_since) {
  const auto& [to, plane] = exit;
  auto& out = side(to);
  out.waiting_since = std::min(out.waiting_since, ready_since);
  if (out.ports) {
    out.ports->queue(plane, std::move(bytes));
    return;
  }
  const auto packet = decode_ip(decode_ethernet(bytes).value());
  if (packet) played_host_->receive(*packet, attempt_.loop.now());
}

void ImpairingWire::release(HeldFrames::iterator held, Time ready_since) {
  auto frame = std::move(held->second);
  held_.erase(held);
  if (frame.awaited) reordered_.erase(*frame.awaited);
  forward(frame.exit, std::move(frame.bytes), ready_since);
}

void ImpairingWire::send_for_played_host() {
  const auto& link = side(WireSide::near).ports.value().link(0);
  const auto now = attempt_.loop.now();
  while (const auto packet = played_host_->next(now)) {
    const auto bytes = encode_ethernet(link, played_type_, *packet);
    take(WireSide::far, 0, {.bytes = bytes, .time = now});
  }
}

bool ImpairingWire::flush(Side& out) {
  if (out.waiting_since == never) return false;
  const bool is_clear = !out.ports || out.ports->flush() == out.ports->all_ports();
  // A cable would not have kept the frames at all, so even a short wait is time that is lost.
  const auto now = attempt_.loop.now();
  attempt_.watch.note_delay(out.waiting_since, now);
  attempt_.watch.note_backlog(out.waiting_since, now);
  if (is_clear) out.waiting_since = never;
  return !is_clear;
}

}  // namespace wireproof
