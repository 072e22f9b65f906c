#include "harness/ports/pump.h"

namespace wireproof {
namespace {

constexpr Duration link_check_period = 1ms;

/// More is read than sent in each poll, so that a busy sender cannot starve the receiver.
constexpr int receive_bursts = 4;
constexpr int final_bursts = 4096;

}  // namespace

Pump::Pump(Parts parts)
    : parts_(std::move(parts)),
      queue_(parts_.port.queue(parts_.queue)),
      reader_(queue_, parts_.neighbour, parts_.log) {}

Time Pump::poll() {
  auto next = never;
  const auto count = parts_.sources.size();
  for (std::size_t i = 0; i < count; ++i) {
    auto& source = *parts_.sources[(first_source_ + i) % count];
    send(source);
    next = std::min(next, source.next_due());
  }
  ++first_source_;  // takes turns at a ring that is nearly full
  for (int i = 0; i < receive_bursts; ++i) {
    if (!receive()) return next;
  }
  return Time::min();
}

void Pump::end() {
  // What waits in the ring was delivered, however late this thread comes to read it.
  for (int i = 0; i < final_bursts && receive();) ++i;
  queue_.detach_thread();
}

void Pump::send(FrameSource& source) {
  const auto now = parts_.clock.now();
  const auto due = source.due(now);
  if (due == 0) return;
  const auto slots = queue_.reserve(due);
  source.fill(slots, now);
  auto taken = queue_.transmit();
  if (parts_.log != nullptr) {
    // Only this thread reuses the buffers, so they still hold what was sent.
    for (const auto& slot : slots.first(taken)) parts_.log->add(slot.buffer.first(slot.size), now);
  }
  if (taken != 0) {
    next_link_check_ = never;
    link_down_ = false;
  } else if (blocked_by_link(now)) {
    taken = due;  // offered and lost, as they would be on a dead wire
  }
  source.sent(taken, parts_.clock.now());
}

bool Pump::blocked_by_link(Time now) {
  if (next_link_check_ == never) next_link_check_ = now + link_check_period;
  if (now >= next_link_check_) {
    link_down_ = !parts_.port.link_up();
    lost_link_ = lost_link_ || link_down_;
    next_link_check_ = now + link_check_period;
  }
  return link_down_;
}

bool Pump::receive() {
  const auto frames = reader_.read();
  if (frames.empty()) return false;
  if (parts_.sink != nullptr) parts_.sink->take(frames);
  return true;
}

}  // namespace wireproof
