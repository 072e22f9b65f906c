#pragma once

#include <set>

#include "harness/run/rig.h"

namespace wireproof {

/// Tells from the devices' packet counters, which may be stale, which links carry test traffic.
class LinkUse {
 public:
  using Links = std::vector<const LinkConfig*>;

  /// `flow_interval` is the seconds between two packets of the slowest flow.
  LinkUse(Rig& rig, double flow_interval);

  /// Records that paths may have moved at this time, so that what the counters held before it says
  /// nothing.
  void paths_changed(Time time);
  /// Returns whether any of the links carries test traffic, asking until the timeout. Returns
  /// nothing if none of them has counters.
  std::optional<bool> any_used(const Links& links, Duration timeout);
  /// Measures all these links at once, so that `any_used` need not wait for those in use.
  void survey(const Links& links) { measure(counters_on(links), window()); }
  /// Measures the link once, within about the time given, and returns whether it carries test
  /// traffic. Returns nothing if it has no counters, or that time is too short to tell.
  std::optional<bool> is_used_now(const LinkConfig& link, Duration within);

 private:
  struct Counter {
    const LinkConfig* link;
    const LinkEnd* end;
  };

  std::vector<Counter> counters_on(const Links& links) const;
  std::uint64_t read(const Counter& counter) const;
  double window() const;
  bool measure(const std::vector<Counter>& counters, double window);

  Rig& rig_;
  double flow_interval_;
  Time changed_;
  std::set<const LinkConfig*> used_;  ///< These links were seen in use since `changed_`.
};

}  // namespace wireproof
