#pragma once

#include <memory>

#include "generators/streams/stream_lane.h"

namespace wireproof {

/// A stream, spread over the transmit queues of its port so that each flow keeps to one.
class StreamSender {
 public:
  StreamSender(const StreamPlan& plan, std::uint32_t queues);

  /// One for each of the first queues.
  const std::vector<std::unique_ptr<StreamLane>>& lanes() const { return lanes_; }

  void request_phase(std::uint16_t phase);
  bool in_phase(std::uint16_t phase) const;
  void end_at(Time end);
  bool finished() const;
  void halt();
  bool halted() const;
  std::uint64_t packets_sent() const;

  /// Polling must have stopped.
  SendLog log() const;

 private:
  StreamPlan plan_;
  std::vector<std::unique_ptr<StreamLane>> lanes_;
};

}  // namespace wireproof
