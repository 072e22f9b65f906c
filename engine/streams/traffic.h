#pragma once

#include <deque>
#include <set>

#include "checkers/streams/stream_receiver.h"
#include "checkers/streams/traffic_record.h"
#include "engine/core/attempt.h"
#include "engine/streams/stream_setup.h"
#include "generators/streams/learning_frames.h"
#include "generators/streams/stream_sender.h"
#include "harness/ports/pump.h"

namespace wireproof {

/// The streams of one trial, running in the background until it is finished or destroyed.
/// Each trial draws new source ports. Every declared port listens, also one without a stream.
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
  /// Waits as `Loop::run_until` does, for a condition that reads every stream. With many streams
  /// it is asked less often.
  bool watch_until(const std::function<bool()>& condition, Time deadline) const;
  /// Returns a count that rises whenever a packet shows a loss, or is late, reordered, duplicated
  /// or corrupted.
  std::uint64_t anomalies() const;
  struct Progress {
    double packets = 0;
    double missing = 0;  ///< These of the packets are lost, or overtaken and still on their way.
  };
  Progress progress() const;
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
  struct Stream {
    BoundStream bound;
    StreamSender sender;
    std::deque<StreamTally> tallies;  ///< There is one for each receive queue.
  };
  struct Queue {
    const PortConfig* port;
    std::unique_ptr<StreamReceiver> receiver;
    std::unique_ptr<Pump> pump;
  };

  std::string find_shortfall();
  void add_queue(const PortConfig& port, std::size_t index);
  void add_learning_frames(const PortConfig& port, Pump::Parts& parts);
  void stop();
  StreamRecord record_of(const BoundStream& bound, SendLog sent, Duration send_delay) const;
  void account_for_queue(const Queue& queue, TrafficRecord& record) const;
  void account_for_port(const PortConfig& port, TrafficRecord& record);
  template <class Count>
  static std::uint64_t sum(const Stream& stream, Count count);

  Attempt& attempt_;
  Loop& loop_;
  Duration delay_threshold_;
  std::vector<bool> steady_;
  Time start_;
  std::uint16_t phase_ = 0;
  std::string shortfall_;
  std::set<std::string> restarted_;
  std::set<const PortConfig*> flapped_;
  std::deque<Stream> streams_;
  std::map<std::size_t, BoundStream> blocked_;  ///< These have an obstacle. The key is their place.
  std::deque<LearningFrames> learning_;
  std::vector<Queue> queues_;
  std::unique_ptr<RunningTasks> running_;  ///< It comes last, so that the threads stop first.
};

}  // namespace wireproof
