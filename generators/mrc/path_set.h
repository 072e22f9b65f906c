#pragma once

#include <deque>
#include <unordered_map>

#include "generators/mrc/mrc_state.h"

namespace wireproof {

/// A requester's entropy values and their states (MRC 1.0 §9.3.1). Planes are given as a bit mask.
class PathSet {
 public:
  PathSet(const MrcState& state, Duration probe_period);

  /// It stands in for std::nullopt, which costs the CPU a stall each time that it is returned.
  static constexpr std::size_t no_path = SIZE_MAX;

  /// The next path in turn on one of the `ready` planes, or `no_path`. It takes `avoid` only if
  /// there is no other.
  std::size_t pick(unsigned ready, std::size_t avoid = no_path);
  void on_feedback(std::uint32_t entropy, PathMark mark, bool answers_probe, Time now);
  /// A packet on it was lost.
  void suspect(std::size_t path, Time now);
  /// The planes on which both ends have a port.
  void set_reachable(unsigned planes) { reachable_ = planes; }

  /// A bad path whose probe is due. It counts as sent.
  std::optional<std::size_t> probe(unsigned ready, Time now);
  Time next_probe() const { return probes_.empty() ? never : probes_.front().first; }

 private:
  enum class State { good, skip, bad };
  struct Plane {
    std::vector<std::size_t> order;
    std::size_t turn = 0;
    std::size_t usable = 0;
  };

  void set(std::size_t path, State state);
  std::size_t pick_on(Plane& plane, bool any, std::size_t avoid);

  const std::vector<Entropy>& paths_;
  Duration probe_period_;
  std::vector<State> states_;
  std::vector<bool> probed_;
  std::unordered_map<std::uint32_t, std::size_t> by_entropy_;
  std::vector<Plane> planes_;
  std::size_t last_plane_ = 0;
  unsigned reachable_ = ~0U;
  std::deque<std::pair<Time, std::size_t>> probes_;
};

}  // namespace wireproof
