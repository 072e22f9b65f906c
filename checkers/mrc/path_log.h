#pragma once

#include <deque>
#include <unordered_map>

#include "checkers/mrc/entropy_plot.h"
#include "harness/results/verdict.h"

namespace wireproof {

/// Follows each transmission of one connection from its sender to its receiver, by entropy value.
class PathLog {
 public:
  /// A transmission that has not arrived after `patience` is lost. `keys` gives each path's place
  /// in the plot.
  PathLog(std::vector<std::uint64_t> keys, Time start, Duration patience);

  void sent(std::uint32_t psn, std::size_t path, Time now);
  /// Records an arrival. A trim counts as one, though it delivers nothing.
  void arrived(std::uint32_t psn, std::size_t path, bool trimmed, Time now);
  /// Counts as lost each transmission that has been on its way for too long.
  void expire(Time now);

  /// Describes the losses among what has been sent since `watch` was called.
  struct Episode {
    Time start;
    std::uint64_t lost = 0;
    Time first_loss = never;  ///< This and `last_loss` are the times of sending.
    Time last_loss = Time::min();
    /// Maps each path that lost data to the time when it first delivered again.
    std::map<std::size_t, std::optional<Time>> hit;
    Time repaired = never;
  };
  void watch(Time now) { episode_ = {now}; }
  void repaired(Time time) { episode_.repaired = time; }
  const Episode& episode() const { return episode_; }
  /// Returns when the last path that was hit delivered again, or nothing while one has not.
  std::optional<Time> all_back() const;
  /// Returns the longest time from a packet's first transmission to its last.
  Duration longest_recovery() const { return longest_recovery_; }
  std::uint64_t uses(std::size_t path) const { return uses_.at(path); }
  Chart chart(Duration bridged) const { return plot_.chart(bridged); }

 private:
  struct Flight {
    std::uint64_t key;
    Time time;
  };

  std::vector<std::uint64_t> keys_;
  Duration patience_;
  EntropyPlot plot_;
  std::deque<Flight> flights_;  ///< They are in the order of sending.
  std::unordered_map<std::uint64_t, Time> on_their_way_;
  std::unordered_map<std::uint32_t, Time> first_sent_;  ///< It has the PSNs that have not arrived.
  std::vector<std::uint64_t> uses_;
  std::vector<Time> last_delivered_;
  Episode episode_;
  Duration longest_recovery_{};
};

}  // namespace wireproof
