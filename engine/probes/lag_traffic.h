#pragma once

#include "engine/probes/switch_fixture.h"

namespace wireproof {

/// The LAG under test, as the switch under test sees it.
struct Lag {
  std::string name;
  std::vector<layout::Uplink> members;
};

/// Returns the first LAG of the switch that host1 is cabled to. Throws Unsupported.
Lag lag_under_test(const Testbed& testbed);
/// Returns the change that takes that LAG's first member out of it, and whose undo adds it again.
Configuration first_member_removal(const Testbed& testbed);

/// Light flows both ways between host1 and far-host, so many that every member carries some.
class LagTraffic {
 public:
  /// Starts the flows, each at this rate or at as much as a quarter of the line rate allows, and
  /// waits until all of them arrive. Throws Inconclusive if they do not.
  LagTraffic(SwitchFixture& test, double packets_per_second);

  /// Returns the seconds between two packets of one flow.
  double flow_interval() const { return to_seconds(outward_.front()->interval); }
  /// Returns whether the switch's counters show flows leaving by the LAG's first member.
  bool first_member_sends() { return flows_show_in("tx-packets"); }
  /// Returns whether they show the partner's flows coming in by it.
  bool first_member_receives() { return flows_show_in("rx-packets"); }
  /// Gives a change time to act, and waits until every flow arrives or the recovery timeout passes.
  void await_recovery();
  /// Stops the flows, and waits for the packets that are on their way.
  void finish();

  // These are for after `finish`.
  bool lost_any() const;
  /// Holds the longest outage of any flow to a limit, as the figure `name`. Returns whether every
  /// flow recovered; if one did not, that is the finding.
  bool judge_outage(const Requirement& rule, const std::string& name, const Limit& limit);
  /// Judges whether any flow was lost for a time in which others of its direction arrived.
  void judge_lone_outages(const Requirement& rule, const std::string& when);

 private:
  using Flows = std::vector<ProbeFlow*>;

  Flows start(const std::string& from, const std::string& to, double packets_per_second);
  /// Returns the flows of which no packet arrives that is sent from now on.
  Flows silent_flows();
  bool flows_show_in(const std::string& counter);
  std::string count_by_direction(const Flows& some) const;
  void note_losses(const std::string& figure_name, Flows flows) const;

  SwitchFixture& test_;
  Lag lag_;
  Flows outward_;
  Flows inward_;
  Flows all_;
  Flows never_recovered_;
};

}  // namespace wireproof
