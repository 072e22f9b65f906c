#pragma once

#include <random>

#include "checkers/streams/stream_receiver.h"
#include "generators/streams/stream_lane.h"
#include "harness/ports/pump.h"
#include "harness/run/rig.h"

namespace wireproof {

/// A task that does some work in turns, and times only a part of each.
class alignas(cache_line_size) TimedTask : public Task {
 public:
  explicit TimedTask(const Clock& clock) : clock_(clock) {}

  // These are for any thread.
  Duration spent() const { return spent_; }
  double packets_per_second() const { return static_cast<double>(packets_) / to_seconds(spent_); }

 protected:
  Time now() const { return clock_.now(); }
  /// Counts a part that began at `start` and has just ended. The first few warm the caches.
  void count(Time start, std::uint64_t packets) {
    constexpr std::uint64_t cold_turns = 16;
    const auto taken = now() - start;
    if (++turns_ <= cold_turns) return;
    packets_ += packets;
    spent_ = spent_.load() + taken;
  }

 private:
  const Clock& clock_;
  std::uint64_t turns_ = 0;
  std::atomic<std::uint64_t> packets_ = 0;
  std::atomic<Duration> spent_{};
};

/// Fills a ring with a lane's frames, and times the receiver of a trial as it empties the ring.
/// As behind RSS, no two frames have the same send time. One in a thousand is left out.
class Replay final : public TimedTask {
 public:
  /// The queue must receive what it sends. The plan and the lane must be in their steady phase.
  Replay(Rig& rig, const PortConfig& port, std::size_t queue, const StreamPlan& plan,
         StreamLane& lane, bool reads_payloads);

  void begin() override { pump_.begin(); }
  void end() override { pump_.end(); }
  Time poll() override;

  /// Returns whether the receiver counted just what was sent. Polling must have stopped.
  bool was_exact() const;

 private:
  struct Flow {
    std::uint64_t next = 0;
    std::uint64_t packets = 0;
    std::uint64_t gaps = 0;
  };

  void send_burst();

  PortQueue& queue_;
  StreamLane& lane_;
  std::size_t tag_offset_;
  std::vector<Flow> sent_;
  std::minstd_rand random_;
  StreamTally tally_;
  StreamReceiver receiver_;
  Pump pump_;
};

}  // namespace wireproof
