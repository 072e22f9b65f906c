#pragma once

#include <atomic>

#include "checkers/streams/receive_log.h"
#include "checkers/streams/sequence_window.h"

namespace wireproof {

struct TallyRules {
  Duration delay_threshold = 2s;
  std::vector<bool> steady;  ///< for each phase: whether its latency is measured
  bool reads_payloads = true;
};

/// Accounts for the packets of one stream that one queue receives, in fixed memory.
class StreamTally {
 public:
  StreamTally(const StreamPlan& plan, TallyRules rules, const ExpectedHeaders& expected);
  /// Expects the headers that a plain cable would deliver.
  StreamTally(const StreamPlan& plan, TallyRules rules)
      : StreamTally(plan, std::move(rules), ExpectedHeaders(plan)) {}

  const StreamPlan& plan() const { return plan_; }
  const ExpectedHeaders& expected_headers() const { return expected_; }
  bool reads_payloads() const { return rules_.reads_payloads; }

  // For the thread that receives.
  void add(const RxFrame& frame, const Tag& tag, const char* damage, HeaderChanges changes = {});
  /// For a frame with the stream's addresses and a tag that cannot be read.
  void add_unreadable(const RxFrame& frame);

  // For any thread.
  /// Starts to count the flows of which a packet sent from `time` on has arrived intact.
  void start_roll_call(Time time) { requested_call_ = time; }
  std::uint32_t flows_present() const {
    return call_.load() == requested_call_.load() ? +present_ : 0;
  }
  std::uint64_t arrived() const { return arrived_; }
  /// The packets up to the latest of each flow, whether or not they have arrived.
  std::uint64_t passed() const { return passed_; }
  std::uint64_t anomalies() const { return anomalies_; }

  /// Receiving must have stopped.
  ReceiveLog log() const;

 private:
  void account(const RxFrame& frame, Tag tag, const char* damage);
  void count_changes(const RxFrame& frame, std::uint16_t phase, HeaderChanges changes);
  void note(const AnomalyNote& note, const RxFrame& frame);
  void add_delivery(const RxFrame& frame, const Tag& tag);
  void answer_roll_call(const Tag& tag);

  StreamPlan plan_;
  TallyRules rules_;
  ExpectedHeaders expected_;
  ReceiveLog log_;
  SequenceWindows windows_;
  AnomalyLog anomaly_log_;
  std::uint16_t latest_phase_ = 0;
  std::vector<Time> answered_;  ///< for each flow, the last roll call that it answered

  std::atomic<Time> requested_call_ = never;
  std::atomic<Time> call_ = never;
  std::atomic<std::uint32_t> present_ = 0;
  std::atomic<std::uint64_t> arrived_ = 0;
  std::atomic<std::uint64_t> passed_ = 0;
  std::atomic<std::uint64_t> anomalies_ = 0;
};

}  // namespace wireproof
