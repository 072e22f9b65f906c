#pragma once

#include <deque>
#include <random>

#include "checkers/streams/sequence_window.h"
#include "engine/core/findings.h"
#include "generators/streams/stream_writer.h"
#include "harness/wire/ethernet/pause.h"

namespace wireproof {

/// RoCE streams of one class, from some tester ports to one.
struct LoadPlan {
  struct Source {
    std::string from;  ///< This is a port's name or role.
    BitRate rate;
  };
  std::vector<Source> sources;
  std::string to;
  std::uint8_t dscp = 0;
  Ecn ecn = Ecn::ect0;
  std::size_t payload_size = 0;
  std::uint64_t count = UINT64_MAX;  ///< Each source sends at most this many frames.
  bool uneven = false;               ///< Its gaps are random, so that it is in step with no other.
  std::optional<std::size_t> obeys;  ///< Pause frames for this priority stop a source.
  Duration pause_delay{};            ///< It first goes on for this long, at its line rate.
  /// A source hands this frame to its port in one burst with its first frames, just ahead of them.
  Buffer lead;
};

/// What became of the frames of one source.
struct LoadCounts {
  std::uint64_t sent = 0;
  std::uint64_t arrived = 0;  ///< A duplicate is not counted, since it would hide a loss.
  std::uint64_t passed = 0;   ///< It is one more than the highest number that has arrived.
  std::uint64_t marked = 0;
  std::uint64_t pauses = 0;             ///< A pause that renews the running one is not counted.
  std::uint64_t sent_before_pause = 0;  ///< These were sent before the first pause was read.
  Time first_marked = never;            ///< The first frame that came with a mark was sent then.
  Duration longest_latency{};           ///< Some frame certainly took this long.
  Duration stalled{};                   ///< This much sending time was lost, and not made up for.
  bool was_refused = false;             ///< The port had no room for a frame.

  std::uint64_t lost() const { return sent - std::min(arrived, sent); }
  /// Returns how many frames have been overtaken by later ones, and have not arrived.
  std::uint64_t missing() const { return passed - std::min(arrived, passed); }
};

/// One source of a load. The writer of the streams makes its frames in the port's own buffers, and
/// they are counted and never kept, so that it can fill a fast port.
class LoadStream final : public FrameSource {
 public:
  LoadStream(const StreamPlan& stream, const LoadPlan& load, const PortConfig& from,
             BitRate line_rate);

  Time next_due() const override;
  std::size_t due(Time now) override;
  void fill(std::span<TxSlot> slots, Time now) override;
  void sent(std::size_t count, Time now) override;

  /// Counts one of its frames that has arrived.
  void take(const Tag& tag, Ecn ecn, const RxFrame& frame);
  /// Obeys a pause frame that has reached its port, if the plan says so.
  void take_pause(const Pause& pause, const RxFrame& frame);
  /// Obeys a pause that was running before the stream began.
  void wait_until(Time time) { paused_until_ = time; }
  void set_window(std::uint64_t frames) { window_ = frames; }
  void stop() { limit_ = counts_.sent; }

  const PortConfig& from() const { return *from_; }
  const StreamPlan& plan() const { return plan_; }
  const LoadCounts& counts() const { return counts_; }
  bool done() const { return counts_.sent >= limit_; }
  /// Returns whether it has stopped for a pause.
  bool is_paused(Time now) const { return now < paused_until_ && late_frames_left_ == 0; }
  /// Returns whether more was due at its last turn than one burst could carry.
  bool is_behind() const { return offered_ == burst_size; }
  /// Returns the rate at which the port really took it, from its first frame to its last.
  BitRate sent_rate() const;
  /// Returns the most frames that it may have sent into one pause besides those of `pause_delay`,
  /// if its port hides this much delay in all.
  double overrun(Duration hidden_delay) const;
  EvidenceFrame cite_first_lost() const;

 private:
  using Nanoseconds = std::chrono::duration<double, std::nano>;

  std::uint64_t room() const;
  Nanoseconds interval() const { return late_frames_left_ != 0 ? frame_time_ : interval_; }

  StreamPlan plan_;
  const PortConfig* from_;
  StreamWriter writer_;
  BitRate line_rate_;
  Nanoseconds interval_;
  Nanoseconds frame_time_;
  std::optional<std::size_t> obeys_;
  std::uint64_t late_frames_;
  Buffer lead_;
  std::optional<std::minstd_rand> unevenness_;
  std::uint64_t limit_;
  std::uint64_t window_ = UINT64_MAX;

  LoadCounts counts_;
  SequenceWindows arrivals_;
  Nanoseconds due_{};        ///< It counts from the plan's start, and so does the next.
  Nanoseconds wire_free_{};  ///< By then a port at its line rate has sent all that it took.
  bool is_resting_ = true;   ///< It has had nothing that it may send, and so has not fallen behind.
  std::size_t offered_ = 0;
  Time retry_at_;
  Time paused_until_;
  std::uint64_t late_frames_left_ = 0;
  double seen_overrun_ = 0;
  Time first_sent_;
  Time last_sent_;
  std::optional<Tag> first_gap_;
};

/// The streams of one `LoadPlan`.
struct Load {
  /// What had arrived when the latest frame did.
  struct Progress {
    double bits = 0;  ///< They are counted as on the wire.
    Time time;
    Duration slack{};  ///< That frame may have arrived this much earlier than `time`.
  };

  std::deque<LoadStream> streams;
  Progress progress;

  /// Returns the sum of one of the counts, as in `total(&LoadCounts::sent)`.
  template <class Count>
  std::uint64_t total(Count count) const {
    std::uint64_t sum = 0;
    for (const auto& stream : streams) sum += std::invoke(count, stream.counts());
    return sum;
  }
  std::uint64_t sent() const { return total(&LoadCounts::sent); }
  std::uint64_t arrived() const { return total(&LoadCounts::arrived); }
  std::uint64_t lost() const { return total(&LoadCounts::lost); }
  std::uint64_t on_their_way() const { return sent() - total(&LoadCounts::passed); }
  bool shows_loss() const { return total(&LoadCounts::missing) != 0; }
  /// It includes the FCS.
  std::size_t frame_size() const { return streams.front().plan().format.frame_size(); }
  BitRate sent_rate() const;
  /// Returns whether a source has sent all its frames.
  bool done() const;
  bool is_behind() const;
  void stop();
  /// Lets at most this many frames be on their way, which the sources share by their rates.
  void set_window(double frames);
};

}  // namespace wireproof
