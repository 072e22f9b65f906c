#pragma once

#include <atomic>

#include "checkers/streams/receive_log.h"
#include "checkers/streams/sequence_window.h"
#include "harness/base/cache_line.h"

namespace wireproof {

struct TallyRules {
  Duration delay_threshold = 2s;
  std::vector<bool> steady;  ///< for each phase: whether its latency is measured
  bool reads_payloads = true;
};

/// Accounts for the packets of one stream that one queue receives, in fixed memory.
class alignas(cache_line_size) StreamTally {
 public:
  StreamTally(const StreamPlan& plan, TallyRules rules, const ExpectedHeaders& expected);
  /// Expects the headers that a plain cable would deliver.
  StreamTally(const StreamPlan& plan, TallyRules rules)
      : StreamTally(plan, std::move(rules), ExpectedHeaders(plan)) {}

  const StreamPlan& plan() const { return plan_; }
  const ExpectedHeaders& expected_headers() const { return expected_; }
  bool reads_payloads() const { return rules_.reads_payloads; }

  // For the thread that receives.
  /// Adds frames that were read at one time and sent in one phase, with the tag of each.
  void add(std::span<const RxFrame> frames, std::span<const Tag> tags, const char* damage,
           HeaderChanges changes);
  void add(const RxFrame& frame, const Tag& tag, const char* damage, HeaderChanges changes = {}) {
    add(std::span(&frame, 1), std::span(&tag, 1), damage, changes);
  }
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
  struct Batch;

  void count_changes(std::span<const RxFrame> frames, std::uint16_t phase, HeaderChanges changes);
  void add_batch(std::span<const RxFrame> frames, std::span<const Tag> tags, const char* damage);
  void account(Batch& batch, const RxFrame& frame, Tag tag);
  void add_delivery(Batch& batch, const RxFrame& frame, const Tag& tag);
  void note(const AnomalyNote& note, const RxFrame& frame);
  void answer_roll_call(std::uint16_t flow, Time sent, Time call);

  StreamPlan plan_;
  TallyRules rules_;
  ExpectedHeaders expected_;
  double bits_per_packet_;
  ReceiveLog log_;
  SequenceWindows windows_;
  AnomalyLog anomaly_log_;
  const RxFrame* unremembered_ = nullptr;  ///< The anomaly log lacks the frames from this one on.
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
