#include "checkers/streams/stream_tally.h"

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
      log_(plan),
      windows_(plan.flows, plan.thrift),
      anomaly_log_(plan.format.frame_size()),
      answered_(plan.flows, never) {}

[[gnu::flatten]] void StreamTally::add(const RxFrame& frame, const Tag& tag, const char* damage,
                                       HeaderChanges changes) {
  if (!changes.empty()) [[unlikely]] {
    count_changes(frame, tag.phase, changes);
    if (changes.is_misaddressed()) return;
  }
  ++log_.frames;
  latest_phase_ = std::max(latest_phase_, tag.phase);
  account(frame, tag, damage);
  anomaly_log_.remember(frame);
}

[[gnu::noinline]] void StreamTally::count_changes(const RxFrame& frame, std::uint16_t phase,
                                                  HeaderChanges changes) {
  if (phase == 0) return;
  auto& counts = log_.phases[phase];
  if (changes.is_misaddressed()) ++counts.misaddressed;
  if (changes.has_congestion_mark()) {
    ++counts.marked;
    log_.first_marked.keep_first(frame);
  }
  for (const auto field : header_fields) {
    if (!changes.has(field)) continue;
    ++counts.changed[field];
    log_.first_changed[field].keep_first(frame);
  }
}

void StreamTally::add_unreadable(const RxFrame& frame) {
  ++log_.frames;
  ++log_.phases[latest_phase_].unreadable;
  note({Anomaly::corrupted, {.phase = latest_phase_, .sent = frame.time}, 0, "an unreadable tag"},
       frame);
  anomaly_log_.remember(frame);
}

void StreamTally::account(const RxFrame& frame, Tag tag, const char* damage) {
  auto& phase = log_.phases[tag.phase];
  auto& flow = phase.flows[tag.flow];
  const auto expected = windows_.next_expected(tag.flow);
  tag.sequence = std::max<std::int64_t>(unwrap40(tag.sequence, expected), 0);
  phase.slack = std::max(phase.slack, frame.slack);
  if (damage != nullptr) {
    ++flow.corrupted;
    note({Anomaly::corrupted, tag, expected, damage}, frame);
  }
  const auto arrival = windows_.add(tag.flow, tag.sequence);
  increment(passed_, windows_.next_expected(tag.flow) - expected);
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
  if (arrival == Arrival::too_old || frame.time - frame.slack - tag.sent > rules_.delay_threshold) {
    ++phase.late;
    return increment(anomalies_);
  }
  if (arrival == Arrival::reordered) {
    ++flow.reordered;
    note({Anomaly::reordered, tag, expected}, frame);
  }
  ++flow.arrived;
  if (plan_.sizes.varies() && rules_.steady[tag.phase])
    ++log_.arrived_by_size[plan_.sizes.place_of(plan_.flows, tag.flow, tag.sequence)];
  increment(arrived_);
  if (damage == nullptr) add_delivery(frame, tag);
}

[[gnu::noinline]] void StreamTally::note(const AnomalyNote& note, const RxFrame& frame) {
  auto& last = log_.phases[note.tag.phase].last_anomaly;
  last = std::max(last, note.tag.sent);
  anomaly_log_.note(note, frame);
  increment(anomalies_);
}

void StreamTally::add_delivery(const RxFrame& frame, const Tag& tag) {
  auto& phase = log_.phases[tag.phase];
  phase.first_arrival = std::min(phase.first_arrival, frame.time);
  phase.last_arrival = frame.time;
  phase.longest_delay = std::max(phase.longest_delay, frame.time - tag.sent);
  log_.delivered.add(frame.time, plan_.bits_of(tag));
  if (rules_.steady[tag.phase]) {
    const bool is_stamped = frame.stamp != Time();
    log_.latency_at_most.add((is_stamped ? frame.stamp + frame.stamp_error : frame.time) -
                             tag.sent);
    log_.latency_at_least.add(
        (is_stamped ? frame.stamp - frame.stamp_error : frame.time - frame.slack) - tag.sent);
  }
  answer_roll_call(tag);
}

void StreamTally::answer_roll_call(const Tag& tag) {
  const Time call = requested_call_;
  if (call != call_.load()) {
    present_ = 0;  // first, so that the old count is never read as the new call's
    call_ = call;
  }
  if (tag.sent < call || answered_[tag.flow] == call) return;
  answered_[tag.flow] = call;
  increment(present_);
}

ReceiveLog StreamTally::log() const {
  auto log = log_;
  log.excerpts = anomaly_log_.excerpts();
  log.latest = anomaly_log_.latest();
  return log;
}

}  // namespace wireproof
