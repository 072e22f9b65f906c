#pragma once

#include <atomic>

#include "generators/streams/pacer.h"
#include "generators/streams/stream_writer.h"
#include "harness/base/cache_line.h"

namespace wireproof {

/// The part of a stream that one queue sends: flows `lane`, `lane + lanes` and so on, in turn.
class alignas(cache_line_size) StreamLane final : public FrameSource {
 public:
  StreamLane(const StreamPlan& plan, std::uint32_t lane, std::uint32_t lanes);

  // For the thread that polls.
  Time next_due() const override;
  std::size_t due(Time now) override;
  void fill(std::span<TxSlot> slots, Time now) override;
  void sent(std::size_t count, Time now) override;

  // For any thread.
  /// Phases only rise.
  void request_phase(std::uint16_t phase) { requested_phase_ = phase; }
  std::uint16_t phase() const { return phase_; }
  /// Packets due at or after `end` are not sent.
  void end_at(Time end) { limit_ = pacer_.due_by(end - 1ns); }
  bool finished() const { return next_ >= limit_; }
  /// Gives up on what is still due. Nothing is sent once `halted` is true.
  void halt() { halt_requested_ = true; }
  bool halted() const { return halted_; }
  std::uint64_t packets_sent() const { return next_; }
  Duration lag(Time now) const { return now - pacer_.time_of(next_); }

  /// Adds this lane's part to a log whose phases are sized. Polling must have stopped.
  void add_to(SendLog& log) const;

 private:
  struct Phase {
    std::uint64_t first = UINT64_MAX;  ///< the index of its first packet
    Duration lateness{};
    Duration hand_over{};
    bool backed_up = false;
    std::uint64_t catch_up = 0;
  };

  void enter_requested_phase();
  void note_backlog(std::uint64_t backlog);
  double bits_of_next(std::size_t count) const;
  /// How many of the first `packets` belong to the lane's `index`th flow.
  std::uint64_t share_of(std::uint64_t packets, std::uint32_t index) const;

  StreamPlan plan_;
  std::uint32_t lane_;
  std::uint32_t lanes_;
  std::uint32_t flows_;
  Pacer pacer_;
  StreamWriter writer_;
  std::vector<Phase> phases_;
  RateSeries offered_;
  PacingMeter pacing_;
  Time stamped_;
  std::size_t offered_now_ = 0;     ///< what `due` last said
  std::uint64_t peak_backlog_ = 0;  ///< of the stall now being made up for

  std::atomic<std::uint64_t> next_ = 0;
  std::atomic<std::uint64_t> limit_ = UINT64_MAX;
  std::atomic<std::uint16_t> phase_ = 0;
  std::atomic<std::uint16_t> requested_phase_ = 0;
  std::atomic<bool> halt_requested_ = false;
  std::atomic<bool> halted_ = false;
};

}  // namespace wireproof
