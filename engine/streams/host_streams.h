#pragma once

#include <deque>

#include "checkers/streams/stream_receiver.h"
#include "generators/streams/learning_frames.h"
#include "generators/streams/stream_sender.h"
#include "harness/ports/pump.h"
#include "harness/run/recorder.h"
#include "harness/run/rig.h"

namespace wireproof {

/// A stream as the tester hosts are told of it. Its ports are places in the testbed's list.
struct PlacedStream {
  std::size_t from = 0;
  std::size_t to = 0;
  StreamPlan plan;
  ExpectedHeaders expected{plan};
};

/// All that a tester host needs to know of a trial. The streams are in the order of their ids.
struct TrialPlan {
  std::vector<PlacedStream> streams;
  TallyRules rules;
};

/// A step of a trial, which every tester host takes.
struct TrialStep {
  enum class Action {
    start,        ///< The packet threads begin to poll.
    enter_phase,  ///< What is sent from now on belongs to `phase`.
    call_roll,    ///< Each flow is to show a packet that is sent from `time` on.
    end,          ///< Packets that are due from `time` on are not sent.
    halt,         ///< The senders give up on what is still due.
    stop,         ///< The packet threads end.
  };
  Action action{};
  std::uint16_t phase = 0;
  Time time;
};

/// Something that can be counted while a trial runs. The counts of several tester hosts add up. The
/// first five say whether there is any such stream or port, and so are 0 or 1 on one host.
enum class TrialGauge {
  unannounced_ports,  ///< They have learning frames still to send.
  senders_in_old_phase,
  unfinished_senders,
  unhalted_senders,
  streams_missing_flows,  ///< Some of their flows have not answered the roll call.
  packets_sent,
  packets_arrived,
  anomalies,
};

struct TrialProgress {
  double packets = 0;
  double missing = 0;  ///< These of the packets are lost, or overtaken and still on their way.
};

/// What one port sent and saw in a trial.
struct PortReport {
  /// A log that is about to be overwritten by a message starts as small as it can.
  static constexpr std::uint32_t utmost_thrift = 1U << 16;

  struct Sent {
    std::uint16_t stream_id = 0;
    SendLog log{.offered = RateSeries(Time(), utmost_thrift)};
  };
  struct Received {
    std::uint16_t stream_id = 0;
    ReceiveLog log{StreamPlan{.thrift = utmost_thrift}};
  };

  std::vector<Sent> sent;
  std::vector<Received> received;
  std::vector<PortLog> queues;
  bool lost_link = false;  ///< It discarded frames for want of a link.
};

/// A tap or a mirror port is there to get the frames of other ports.
bool listens_for_strays(const PortConfig& port);

/// The part of a trial that falls to this tester host: it sends the streams that leave by its own
/// ports, and counts those that arrive at them. With one host, that is all of the trial.
class HostStreams {
 public:
  HostStreams(const Rig& rig, Recorder& recorder, TrialPlan plan);

  void take(const TrialStep& step);
  std::uint64_t read(TrialGauge gauge) const;
  TrialProgress progress() const;
  /// Says which stream is not on time at any moment of the next `patience`, or returns "".
  std::string find_shortfall(Duration patience) const;
  /// The threads must have stopped. `port` is a place in the testbed's list.
  PortReport report(std::size_t port) const;

 private:
  struct SentStream {
    const PlacedStream* stream;
    StreamSender sender;
  };
  struct ReceivedStream {
    const PlacedStream* stream;
    std::deque<StreamTally> tallies;  ///< There is one for each receive queue.

    template <class Count>
    std::uint64_t sum(Count count) const;
  };
  struct Queue {
    std::size_t port;
    std::unique_ptr<StreamReceiver> receiver;
    std::unique_ptr<Pump> pump;
  };

  void add_queue(std::size_t port, std::size_t index, Recorder& recorder);
  void add_learning_frames(std::size_t port, Pump::Parts& parts);
  void start();

  const Rig& rig_;
  TrialPlan plan_;
  std::uint16_t phase_ = 0;
  // These two are in the order of the streams.
  std::deque<SentStream> senders_;
  std::deque<ReceivedStream> receivers_;
  std::deque<LearningFrames> learning_;
  std::vector<Queue> queues_;
  std::unique_ptr<RunningTasks> running_;  ///< It comes last, so that the threads stop first.
};

}  // namespace wireproof
