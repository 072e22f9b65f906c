#include "checkers/streams/stream_tally.h"

#include "harness/base/packet_loop.h"

namespace wireproof {
namespace {

/// For a counter with one writer, which needs no locked instruction.
template <class T>
void increment(std::atomic<T>& counter, T amount = 1) {
  counter.store(counter.load(std::memory_order_relaxed) + amount, std::memory_order_release);
}

}  // namespace

StreamTally::StreamTally(const StreamPlan& plan, TallyRules rules, const ExpectedHeaders& expected)
    : plan_(plan),
      rules_(std::move(rules)),
      expected_(expected),
      bits_per_packet_(plan.bits_per_packet()),
      log_(plan),
      windows_(plan.flows, plan.thrift),
      anomaly_log_(plan.format.frame_size()),
      answered_(plan.flows, never) {}

/// What the frames of one call of `add` have in common, and what they add up to.
struct StreamTally::Batch {
  ReceivedPhase& phase;
  const char* damage;
  bool is_steady;
  Time roll_call;
  std::uint64_t passed = 0;
  std::uint64_t arrived = 0;
  double delivered_bits = 0;
};

void StreamTally::count_changes(std::span<const RxFrame> frames, std::uint16_t phase,
                                HeaderChanges changes) {
  if (phase == 0) return;
  auto& counts = log_.phases[phase];
  if (changes.is_misaddressed()) counts.misaddressed += frames.size();
  if (changes.has_congestion_mark()) {
    counts.marked += frames.size();
    log_.first_marked.keep_first(frames.front());
  }
  for (const auto field : header_fields) {
    if (!changes.has(field)) continue;
    counts.changed[field] += frames.size();
    log_.first_changed[field].keep_first(frames.front());
  }
}

[[gnu::noinline]] void StreamTally::note(const AnomalyNote& note, const RxFrame& frame) {
  auto& last = log_.phases[note.tag.phase].last_anomaly;
  last = std::max(last, note.tag.sent);
  anomaly_log_.remember({std::exchange(unremembered_, &frame), &frame});
  anomaly_log_.note(note, frame);
  increment(anomalies_);
}

[[gnu::noinline]] void StreamTally::answer_roll_call(std::uint16_t flow, Time sent, Time call) {
  if (call != call_.load()) {
    present_ = 0;  // first, so that the old count is never read as the new call's
    call_ = call;
  }
  if (sent < call) return;
  answered_[flow] = call;
  increment(present_);
}

inline void StreamTally::add_delivery(Batch& batch, const RxFrame& frame, const Tag& tag) {
  batch.phase.longest_delay = std::max(batch.phase.longest_delay, frame.time - tag.sent);
  batch.delivered_bits += plan_.sizes.varies() ? plan_.bits_of(tag) : bits_per_packet_;
  if (batch.is_steady) {
    const bool is_stamped = frame.stamp != Time();
    const auto latest = is_stamped ? frame.stamp + frame.stamp_error : frame.time;
    const auto earliest = is_stamped ? frame.stamp - frame.stamp_error : frame.time - frame.slack;
    log_.latency_at_most.add(latest - tag.sent);
    log_.latency_at_least.add(earliest - tag.sent);
  }
  if (answered_[tag.flow] != batch.roll_call) [[unlikely]]
    answer_roll_call(tag.flow, tag.sent, batch.roll_call);
}

inline void StreamTally::account(Batch& batch, const RxFrame& frame, Tag tag) {
  auto& phase = batch.phase;
  auto& flow = phase.flows[tag.flow];
  const auto expected = windows_.next_expected(tag.flow);
  tag.sequence = std::max<std::int64_t>(unwrap40(tag.sequence, expected), 0);
  phase.slack = std::max(phase.slack, frame.slack);
  if (batch.damage != nullptr) [[unlikely]] {
    ++flow.corrupted;
    note({Anomaly::corrupted, tag, expected, batch.damage}, frame);
  }
  const auto arrival = windows_.add(tag.flow, tag.sequence);
  if (tag.sequence >= expected) batch.passed += tag.sequence + 1 - expected;
  if (arrival == Arrival::duplicate) {
    ++flow.duplicated;
    return note({Anomaly::duplicate, tag, expected}, frame);
  }
  if (arrival == Arrival::after_gap) {
    if (flow.gaps++ == 0) flow.first_gap = expected;
    flow.last_gap = tag.sequence - 1;
    flow.skipped += tag.sequence - expected;
    note({Anomaly::gap, tag, expected}, frame);
  }
  if (arrival == Arrival::too_old || frame.time - frame.slack - tag.sent > rules_.delay_threshold)
      [[unlikely]] {
    ++phase.late;
    return increment(anomalies_);
  }
  if (arrival == Arrival::reordered) {
    ++flow.reordered;
    note({Anomaly::reordered, tag, expected}, frame);
  }
  ++flow.arrived;
  ++batch.arrived;
  if (plan_.sizes.varies() && batch.is_steady) [[unlikely]]
    ++log_.arrived_by_size[plan_.sizes.place_of(plan_.flows, tag.flow, tag.sequence)];
  if (batch.damage == nullptr) add_delivery(batch, frame, tag);
}

WIREPROOF_PACKET_LOOP void StreamTally::add_batch(std::span<const RxFrame> frames,
                                                  std::span<const Tag> tags, const char* damage) {
  const auto phase = tags.front().phase;
  log_.frames += frames.size();
  latest_phase_ = std::max(latest_phase_, phase);
  unremembered_ = frames.data();
  Batch batch{log_.phases[phase], damage, rules_.steady[phase], requested_call_};
  for (std::size_t i = 0; i < frames.size(); ++i) account(batch, frames[i], tags[i]);
  anomaly_log_.remember({unremembered_, frames.data() + frames.size()});
  increment(passed_, batch.passed);
  increment(arrived_, batch.arrived);
  if (batch.delivered_bits == 0) return;
  const auto time = frames.front().time;
  batch.phase.first_arrival = std::min(batch.phase.first_arrival, time);
  batch.phase.last_arrival = time;
  log_.delivered.add(time, batch.delivered_bits);
}

void StreamTally::add(std::span<const RxFrame> frames, std::span<const Tag> tags,
                      const char* damage, HeaderChanges changes) {
  if (!changes.empty()) count_changes(frames, tags.front().phase, changes);
  if (!changes.is_misaddressed()) add_batch(frames, tags, damage);
}

void StreamTally::add_unreadable(const RxFrame& frame) {
  ++log_.frames;
  ++log_.phases[latest_phase_].unreadable;
  unremembered_ = &frame;
  note({Anomaly::corrupted, {.phase = latest_phase_, .sent = frame.time}, 0, "an unreadable tag"},
       frame);
  anomaly_log_.remember({&frame, 1});
}

ReceiveLog StreamTally::log() const {
  auto log = log_;
  log.excerpts = anomaly_log_.excerpts();
  log.latest = anomaly_log_.latest();
  return log;
}

}  // namespace wireproof
