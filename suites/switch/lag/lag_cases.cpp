#include <fmt/format.h>

#include "engine/core/fault_player.h"
#include "engine/probes/lag_traffic.h"
#include "engine/probes/link_meter.h"
#include "harness/spec/bridging.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

/// Each flow sends this many packets a second, which times an outage to 5 ms.
constexpr double lag_flow_rate = 200;
/// A restart takes minutes, and the tester keeps a record of every packet.
constexpr double restart_flow_rate = 100;

Fault first_member_down(const Testbed& testbed) {
  return Fault::on_link(*lag_under_test(testbed).members.front().link);
}

void needs_member_counters(CasePlan& /*plan*/, const Rig& rig, const SwitchSettings& /*settings*/) {
  lag_under_test(rig.testbed);
  rig.devices.at(layout::first_switch(rig.testbed).name).require("", {"link-counters"});
}

void fails_first_member(CasePlan& plan, const Rig& rig, const SwitchSettings& settings) {
  needs_member_counters(plan, rig, settings);
  plan.faults.push_back(first_member_down(rig.testbed));
}

void removes_first_member(CasePlan& plan, const Rig& rig, const SwitchSettings& settings) {
  needs_member_counters(plan, rig, settings);
  const auto removal = first_member_removal(rig.testbed);
  if (!rig.devices.at(removal.device).has("apply-" + removal.kind))
    throw Unsupported(removal.device + " has no scripts for the configuration " + removal.kind);
  plan.rehearse_more = [removal](CaseContext& context) {
    context.progress(removal.text + ":");
    context.faults.configure(removal);
    context.faults.unconfigure(removal);
  };
}

void restarts_with_member_down(CasePlan& plan, const Rig& rig, const SwitchSettings& settings) {
  fails_first_member(plan, rig, settings);
  restarts("warm")(plan, rig, settings);
}

/// A change to a member proves nothing unless it carried flows both ways, since each end picks for
/// itself.
void require_first_member_in_use(SwitchFixture& test, LagTraffic& traffic) {
  const auto is_used = [&] {
    return traffic.first_member_sends() && traffic.first_member_receives();
  };
  if (test.loop.ask_until(is_used, test.settings.recovery_timeout, 0s)) return;
  throw Inconclusive("the counters show no test traffic in one direction of " +
                     lag_under_test(test.testbed).members.front().interface);
}

/// Brings the first member back by `restore`, under traffic, and judges its return.
void expect_member_back(SwitchFixture& test, const std::function<void()>& restore) {
  const auto timeout = test.settings.recovery_timeout;
  const auto member = lag_under_test(test.testbed).members.front().interface;
  LagTraffic traffic(test, lag_flow_rate);
  restore();
  const bool is_used =
      test.loop.ask_until([&] { return traffic.first_member_sends(); }, timeout, 0s);
  traffic.await_recovery();
  traffic.finish();
  test.findings.check(bridging::member_returns, is_used, "flows leave by " + member + " again",
                      is_used ? "the counters show flows on " + member
                              : fmt::format("{} sent no test traffic in the {} after its return",
                                            member, format_duration(timeout)));
  traffic.judge_outage(bridging::member_returns, "restoration-outage",
                       test.settings.limits.restoration_outage);
}

void members_share_flows(SwitchFixture& test) {
  const auto lag = lag_under_test(test.testbed);
  LinkMeter meter(test, test.device().config().name, lag.members);
  // The LAG may be one of several equal paths, and a quarter of its share is enough to judge.
  const auto least_share = 0.25 * static_cast<double>(lag.members.size()) /
                           static_cast<double>(layout::uplinks(test.testbed).size());
  const auto loads = meter.loads(many_flows(test, entropy_values, 1), least_share);
  test.attempt.result.charts.push_back(meter.chart("Load on each member of " + lag.name, loads));
  test.findings.hold_to_limit(bridging::lag_balance, "imbalance", imbalance(loads),
                              test.settings.limits.imbalance);
}

void member_fails_and_returns(SwitchFixture& test) {
  LagTraffic traffic(test, lag_flow_rate);
  require_first_member_in_use(test, traffic);
  FaultPlayer player(test.attempt, traffic.flow_interval(), test.settings.recovery_timeout);
  auto fault = player.apply(first_member_down(test.testbed));
  traffic.await_recovery();
  player.confirm_left(fault);
  traffic.finish();
  if (traffic.lost_any()) player.confirm_hit(fault, 1);
  if (!traffic.judge_outage(bridging::member_fails, "outage", test.settings.limits.outage)) return;
  expect_member_back(test, [&] { player.repair(fault); });
}

// The member is removed at one end alone and keeps its carrier, so only LACP tells the partner.
void member_is_removed_and_added(SwitchFixture& test) {
  const auto removal = first_member_removal(test.testbed);
  bool is_removed = false;
  const auto add_again = [&] {
    if (std::exchange(is_removed, false)) test.attempt.faults.unconfigure(removal);
  };
  const auto script = [&] {
    LagTraffic traffic(test, lag_flow_rate);
    require_first_member_in_use(test, traffic);
    test.attempt.faults.configure(removal);
    is_removed = true;
    const auto is_idle = [&] { return !traffic.first_member_sends(); };
    if (!test.loop.ask_until(is_idle, test.settings.recovery_timeout, 0s))
      throw Inconclusive("the removal was accepted, and flows still leave by " + removal.subject);
    traffic.await_recovery();
    traffic.finish();
    if (traffic.judge_outage(bridging::member_is_removed, "outage", test.settings.limits.outage))
      expect_member_back(test, add_again);
  };
  // The engine undoes faults between two attempts, and leaves configuration in place.
  run_then_conclude(script, add_again);
}

void restart_leaves_member_out(SwitchFixture& test) {
  const auto& device = layout::first_switch(test.testbed);
  LagTraffic before(test, restart_flow_rate);
  require_first_member_in_use(test, before);
  FaultPlayer player(test.attempt, before.flow_interval(), test.settings.recovery_timeout);
  player.assume_used(device.name);
  auto failure = player.apply(first_member_down(test.testbed));
  before.await_recovery();
  player.confirm_left(failure);
  before.finish();
  if (before.lost_any()) player.confirm_hit(failure, 1);

  LagTraffic traffic(test, restart_flow_rate);
  const auto restart = player.play(Fault::restart_of(device, "warm"), 0s);
  traffic.await_recovery();
  traffic.finish();
  if (traffic.lost_any()) player.confirm_hit(restart, 1);
  traffic.judge_lone_outages(bridging::avoids_dead_member, "in a warm restart");
  traffic.judge_outage(bridging::lag_outlasts_restart, "warm-restart-outage",
                       test.settings.limits.warm_restart_outage);
}

}  // namespace

Recipes lag_cases() {
  using namespace bridging;
  return SwitchSuite::of({
      {.id = "switch/lag/balance",
       .title = "How evenly many flows are spread over a LAG's members",
       .requirements = {lag_balance},
       .script = members_share_flows,
       .needs = {.ports = {"far-host"}, .add_faults = needs_member_counters}},
      {.id = "switch/lag/member-fails",
       .title = "Flows leave a member that fails, and take it again once it is repaired",
       .requirements = {member_fails, member_returns},
       .script = member_fails_and_returns,
       .needs = {.ports = {"far-host"}, .add_faults = fails_first_member}},
      {.id = "switch/lag/member-removed",
       .title = "A member is removed by configuration under traffic, and added again",
       .requirements = {member_is_removed, member_returns},
       .script = member_is_removed_and_added,
       .needs = {.ports = {"far-host"}, .add_faults = removes_first_member}},
      {.id = "switch/lag/warm-restart",
       .title = "A member that is down stays unused through a warm restart",
       .requirements = {avoids_dead_member, lag_outlasts_restart},
       .script = restart_leaves_member_out,
       .needs = {.ports = {"far-host"}, .add_faults = restarts_with_member_down}},
  });
}

}  // namespace wireproof
