#pragma once

#include <optional>

#include "harness/run/rig.h"

namespace wireproof {

/// Tells from the devices' counters, which may be stale, where test traffic goes.
class LinkUse {
 public:
  using Links = std::vector<const LinkConfig*>;

  /// `flow_interval` is that of the slowest flow, in seconds.
  LinkUse(Rig& rig, double flow_interval);

  /// Paths may have moved at this time, so what the counters held before it says nothing.
  void paths_changed(Time time);

  /// Whether any of the links carries test traffic, asking until the timeout. Nothing if none of
  /// them has counters.
  std::optional<bool> any_used(const Links& links, Duration timeout);

 private:
  struct Counter {
    const LinkConfig* link;
    const LinkEnd* end;
  };

  std::vector<Counter> counters_on(const Links& links) const;
  std::uint64_t read(const Counter& counter) const;
  bool measure(const std::vector<Counter>& counters);

  Rig& rig_;
  double flow_interval_;
  Time changed_;
  std::set<const LinkConfig*> used_;  ///< seen in use since then
};

}  // namespace wireproof
