#pragma once

#include <set>

#include "checkers/streams/traffic_record.h"
#include "engine/core/attempt.h"
#include "engine/streams/spread_streams.h"
#include "engine/streams/stream_setup.h"

namespace wireproof {

/// The streams of one trial, running in the background until it is finished or destroyed.
/// Each trial draws new source ports. Every declared port listens, also one without a stream, and
/// on whichever tester host it is.
class Traffic {
 public:
  /// Starts the streams, and returns after the warm-up, in phase 1.
  Traffic(Attempt& attempt, const std::vector<BoundStream>& streams, TallyRules rules,
          bool proves_rate = false);

  /// With `proves_rate`, it says which stream missed its rate in the warm-up, or is empty.
  const std::string& shortfall() const { return shortfall_; }
  /// Packets sent from here on belong to a new phase, whose number is returned.
  std::uint16_t next_phase();
  /// Returns whether a packet sent from now on arrives from every flow before the deadline.
  bool await_all_flows(Time deadline);
  /// Waits as `Loop::run_until` does, for a condition that reads every stream. With many streams,
  /// or several tester hosts, it is asked less often.
  bool watch_until(const std::function<bool()>& condition, Time deadline) const;
  /// Returns a count that rises whenever a packet shows a loss, or is late, reordered, duplicated
  /// or corrupted.
  std::uint64_t anomalies() const;
  TrialProgress progress() const { return streams_->progress(); }
  /// Returns the seconds between two packets of the slowest flow.
  double longest_flow_interval() const;

  /// The tester's ports on this device may lose their links from now on.
  void expect_restart(const std::string& device) { restarted_.insert(device); }
  /// This port may lose its link from now on.
  void expect_flap(const PortConfig& port) { flapped_.insert(&port); }
  bool enters_or_leaves_at(const std::string& device) const;

  /// Stops sending and waits for stragglers. Throws Inconclusive if nothing arrived anywhere,
  /// since that is as likely the testbed's doing as the device's. The record has the streams in the
  /// order in which they were given, with those that an obstacle kept from being sent.
  TrafficRecord finish();

 private:
  void set_up(const TallyRules& rules);
  TrialPlan plan_from(Time start, const TallyRules& rules);
  /// Waits until no tester host has what the gauge counts, and returns whether that came about.
  bool await_none(TrialGauge gauge, Duration timeout) const;
  void stop();
  StreamRecord record_of(const BoundStream& bound, Duration send_delay) const;
  void account_for_logs(const PortConfig& port, const std::vector<PortLog>& logs,
                        TrafficRecord& record) const;
  void account_for_port(const PortConfig& port, bool lost_link, TrafficRecord& record);

  Attempt& attempt_;
  Loop& loop_;
  Duration delay_threshold_;
  Time start_;
  std::uint16_t phase_ = 0;
  std::string shortfall_;
  std::set<std::string> restarted_;
  std::set<const PortConfig*> flapped_;
  std::vector<BoundStream> bound_;  ///< Those that have an obstacle are not sent.
  std::optional<SpreadStreams> streams_;
};

}  // namespace wireproof
