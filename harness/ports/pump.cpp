#include "harness/ports/pump.h"

#include <algorithm>

#include "harness/ports/dpdk_arguments.h"

namespace wireproof {
namespace {

constexpr Duration link_check_period = 1ms;

/// More is read than sent in each poll, so that a busy sender cannot starve the receiver.
constexpr int receive_bursts = 4;
/// After a stall, hundreds of sources that all sent in one poll would overflow a ring.
constexpr std::uint64_t most_frames_in_poll = 2 * burst_size;
constexpr int final_bursts = 4096;

/// Up to this many sources are asked in every poll. A port of a mesh has one for each other port.
constexpr std::size_t few_sources = 4;
/// Among many, a source with nothing due is asked this often, so that it hears of a halt.
constexpr Duration visit_period = 10ms;

/// A port that paces is given frames this long before they are due, which covers the time that a
/// poll takes and most interrupts.
constexpr Duration pacing_lead = 200us;
/// At high rates the lead would overflow the ring, so no more is sent ahead once this many wait.
constexpr std::size_t most_frames_ahead = tx_ring_size / 2;
/// The frames that are due within one such step leave together. It is the finest step of mlx5.
using PacingStep = std::chrono::duration<std::int64_t, std::ratio<1, 2'000'000>>;

}  // namespace

Pump::Pump(Parts parts)
    : parts_(std::move(parts)),
      queue_(parts_.port.queue(parts_.queue)),
      reader_(queue_, parts_.neighbour, parts_.log),
      paces_(parts_.port.traits().paces && !parts_.sources.empty() &&
             parts_.sources.size() <= few_sources),
      departures_(paces_ ? most_frames_ahead : 0, Time::min()),
      due_(parts_.sources.size(), Time::min()) {}

Time Pump::poll() {
  auto next = parts_.sources.size() <= few_sources ? send_from_each() : send_from_those_due();
  if (paces_ && queue_.can_pace()) next = send_ahead();
  for (int i = 0; i < receive_bursts; ++i) {
    if (!receive()) return next;
  }
  return Time::min();
}

Time Pump::send_from_those_due() {
  const auto now = parts_.clock.now();
  if (now < earliest_due_) return earliest_due_;
  const bool visits_all = now >= next_visit_;
  if (visits_all) {
    next_visit_ = now + visit_period;
    std::ranges::fill(due_, Time::min());
  }
  const auto enough = frames_sent_ + most_frames_in_poll;
  earliest_due_ = next_visit_;
  auto index = first_source_ % due_.size();
  first_source_ = index + 1;
  const auto resume_with = [&](std::size_t source) {
    first_source_ = source;
    return earliest_due_ = now;
  };
  for (std::size_t left = due_.size(); left != 0; --left) {
    if (due_[index] <= now) {
      if (frames_sent_ >= enough) return resume_with(index);
      const bool has_room = send(*parts_.sources[index]);
      due_[index] = parts_.sources[index]->next_due();
      // A full port would refuse the others too. This source is the first to get its next room.
      if (!has_room && !visits_all) return resume_with(index);
    }
    earliest_due_ = std::min(earliest_due_, due_[index]);
    if (++index == due_.size()) index = 0;
  }
  return earliest_due_;
}

Time Pump::send_from_each() {
  auto next = never;
  const auto count = parts_.sources.size();
  for (std::size_t i = 0; i < count; ++i) {
    auto& source = *parts_.sources[(first_source_ + i) % count];
    send(source);
    next = std::min(next, source.next_due());
  }
  ++first_source_;  // takes turns at a ring that is nearly full
  return next;
}

/// The port keeps the order of its frames, so the source that is due first always goes first. One
/// that has fallen behind is left to `send_from_each`, which catches up in bursts.
Time Pump::send_ahead() {
  for (std::size_t turn = 0; turn < burst_size; ++turn) {
    auto& source = **std::ranges::min_element(parts_.sources, {}, &FrameSource::next_due);
    const auto due = source.next_due();
    const auto now = parts_.clock.now();
    if (due == never || due <= now) return due;
    if (due > now + pacing_lead) return due - pacing_lead;
    const auto room_from = departures_[oldest_departure_];
    if (room_from > now) return std::min(room_from, due);
    const Time departure = std::chrono::ceil<PacingStep>(due);
    const auto sent_before = frames_sent_;
    send(source, departure);
    if (frames_sent_ == sent_before) return due;
    for (auto frame = sent_before; frame != frames_sent_; ++frame) {
      departures_[oldest_departure_] = departure;
      oldest_departure_ = (oldest_departure_ + 1) % most_frames_ahead;
    }
  }
  return Time::min();
}

void Pump::end() {
  // What waits in the ring was delivered, however late this thread comes to read it.
  for (int i = 0; i < final_bursts && receive();) ++i;
  queue_.detach_thread();
}

bool Pump::send(FrameSource& source, Time departure) {
  const auto now = parts_.clock.now();
  departure = std::max(departure, now);
  const auto due = source.due(departure);
  if (due == 0) return true;
  const auto slots = queue_.reserve(due);
  source.fill(slots, departure);
  auto taken = departure == now ? queue_.transmit() : queue_.transmit_at(departure);
  if (parts_.log != nullptr) {
    // Only this thread reuses the buffers, so they still hold what was sent.
    for (const auto& slot : slots.first(taken))
      parts_.log->add(slot.buffer.first(slot.size), departure);
  }
  if (taken != 0) {
    next_link_check_ = never;
    link_down_ = false;
  } else if (blocked_by_link(now)) {
    taken = due;  // offered and lost, as they would be on a dead wire
  }
  // A refusal bears its own time, so that the source can tell whether the frames were due by then.
  const auto handed_over = parts_.clock.now();
  source.sent(taken, taken < due ? handed_over : std::max(departure, handed_over));
  frames_sent_ += taken;
  return taken != 0;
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
