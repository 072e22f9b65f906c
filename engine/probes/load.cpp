#include "engine/probes/load.h"

#include <algorithm>

#include "harness/results/stream_frame.h"

namespace wireproof {
namespace {

/// A port that has refused a frame is left alone for at least this long.
constexpr Duration shortest_retry = 1us;
/// This leaves a source 32 KiB, which remembers its latest 262,144 frames.
constexpr std::size_t window_thrift = 64;

}  // namespace

LoadStream::LoadStream(const StreamPlan& stream, const LoadPlan& load, const PortConfig& from,
                       BitRate line_rate)
    : plan_(stream),
      from_(&from),
      writer_(stream),
      line_rate_(line_rate),
      interval_(1s / stream.packets_per_second),
      frame_time_(1s * stream.bits_per_packet() / line_rate.bps),
      obeys_(load.obeys),
      late_frames_(static_cast<std::uint64_t>(std::ceil(load.pause_delay / frame_time_))),
      lead_(load.lead),
      limit_(load.count),
      arrivals_(1, window_thrift) {
  if (load.uneven) unevenness_.emplace(stream.seed);
}

std::uint64_t LoadStream::room() const {
  const auto on_their_way = counts_.sent - counts_.passed;
  const auto frames = std::min(limit_ - counts_.sent, window_ - std::min(on_their_way, window_));
  return late_frames_left_ != 0 ? std::min(frames, late_frames_left_) : frames;
}

Time LoadStream::next_due() const {
  if (room() == 0) return never;
  const auto paced = std::max(plan_.start + std::chrono::ceil<Duration>(due_), retry_at_);
  return late_frames_left_ != 0 ? paced : std::max(paced, paused_until_);
}

std::size_t LoadStream::due(Time now) {
  offered_ = 0;
  if (room() == 0 || is_paused(now)) is_resting_ = true;
  if (now < next_due()) return 0;

  // It makes up for a stall with one burst at most, and the rest of that time is lost.
  const Nanoseconds elapsed = now - plan_.start;
  const auto earliest = elapsed - interval() * burst_size;
  if (is_resting_) due_ = lead_.empty() ? elapsed : earliest;
  is_resting_ = false;
  if (due_ < earliest) {
    counts_.stalled += std::chrono::ceil<Duration>(earliest - due_);
    due_ = earliest;
  }
  const auto frames =
      std::min(1 + static_cast<std::uint64_t>((elapsed - due_) / interval()), room());
  offered_ = std::min<std::uint64_t>(lead_.empty() ? frames : frames + 1, burst_size);
  return offered_;
}

void LoadStream::fill(std::span<TxSlot> slots, Time now) {
  if (!lead_.empty() && !slots.empty()) {
    slots.front().hold(lead_);
    slots = slots.subspan(1);
  }
  writer_.write(slots, {.stream = plan_.id, .sequence = counts_.sent, .sent = now}, 1);
}

void LoadStream::sent(std::size_t count, Time now) {
  if (count < offered_) {
    counts_.was_refused = true;
    retry_at_ = now + std::max(std::chrono::ceil<Duration>(interval()), shortest_retry);
  }
  if (count != 0 && !lead_.empty()) {
    lead_.clear();
    --count;
  }
  if (count == 0) return;
  if (counts_.sent == 0) first_sent_ = now;
  last_sent_ = now;
  counts_.sent += count;
  const auto frames = static_cast<double>(count);
  const bool is_even = !unevenness_ || late_frames_left_ != 0;
  const auto jitter = is_even ? 0 : std::uniform_real_distribution(-1.0, 1.0)(*unevenness_);
  due_ += interval() * (frames + jitter);
  wire_free_ = std::max<Nanoseconds>(wire_free_, now - plan_.start) + frame_time_ * frames;
  late_frames_left_ -= std::min<std::uint64_t>(count, late_frames_left_);
  is_resting_ = room() == 0 || is_paused(now);
}

void LoadStream::take(const Tag& tag, Ecn ecn, const RxFrame& frame) {
  if (tag.sequence >= counts_.sent) return;
  const auto arrival = arrivals_.add(0, tag.sequence);
  if (arrival == Arrival::duplicate || arrival == Arrival::too_old) return;
  if (arrival == Arrival::after_gap && !first_gap_)
    first_gap_ = Tag{.stream = plan_.id, .sequence = counts_.passed, .sent = tag.sent};
  ++counts_.arrived;
  counts_.passed = std::max(counts_.passed, tag.sequence + 1);
  counts_.longest_latency = std::max(counts_.longest_latency, frame.time - frame.slack - tag.sent);
  if (ecn != Ecn::ce) return;
  ++counts_.marked;
  counts_.first_marked = std::min(counts_.first_marked, tag.sent);
}

void LoadStream::take_pause(const Pause& pause, const RxFrame& frame) {
  if (!obeys_ || !pause.names(*obeys_)) return;
  const bool is_renewal = frame.time < paused_until_;
  const auto quanta = pause.quanta[*obeys_];
  paused_until_ = frame.time + pause_time(quanta, line_rate_);
  if (quanta == 0) late_frames_left_ = 0;
  if (quanta == 0 || is_renewal) return;

  if (counts_.pauses++ == 0) counts_.sent_before_pause = counts_.sent;
  const Nanoseconds elapsed = frame.time - plan_.start;
  const auto in_port = std::max((wire_free_ - elapsed) / frame_time_, 0.0);
  seen_overrun_ = std::max(seen_overrun_, frame.slack / interval_ + in_port);
  late_frames_left_ = late_frames_;
  due_ = elapsed;
}

BitRate LoadStream::sent_rate() const {
  const std::chrono::duration<double> span = last_sent_ - first_sent_ + interval_;
  return {static_cast<double>(counts_.sent) * plan_.bits_per_packet() / span.count()};
}

double LoadStream::overrun(Duration hidden_delay) const {
  return counts_.pauses == 0 ? 0 : std::ceil(seen_overrun_ + hidden_delay / interval_);
}

EvidenceFrame LoadStream::cite_first_lost() const {
  const Tag after_last{.stream = plan_.id, .sequence = counts_.passed, .sent = last_sent_};
  const auto tag = first_gap_.value_or(after_last);
  const auto frame = encode_stream_frame(plan_, tag);
  return {.interface = from_->name,
          .time = tag.sent,
          .bytes = frame,
          .length = frame.size(),
          .comment = "the first that was lost, with the time of a later one"};
}

BitRate Load::sent_rate() const {
  BitRate sum;
  for (const auto& stream : streams) sum.bps += stream.sent_rate().bps;
  return sum;
}

bool Load::done() const { return std::ranges::any_of(streams, &LoadStream::done); }

bool Load::is_behind() const { return std::ranges::any_of(streams, &LoadStream::is_behind); }

void Load::stop() {
  for (auto& stream : streams) stream.stop();
}

void Load::set_window(double frames) {
  double rate_left = 0;
  for (const auto& stream : streams) rate_left += stream.plan().packets_per_second;
  for (auto& stream : streams) {
    const auto rate = stream.plan().packets_per_second;
    const auto own = std::max(std::round(frames * rate / rate_left), 1.0);
    stream.set_window(static_cast<std::uint64_t>(own));
    frames -= own;
    rate_left -= rate;
  }
}

}  // namespace wireproof
