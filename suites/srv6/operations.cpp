#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/features.h"
#include "engine/probes/srv6_probes.h"
#include "suites/srv6/srv6_cases.h"

namespace wireproof {
namespace {

constexpr int route_changes = 3;
constexpr int cold_restarts = 2;
constexpr double packets_per_second = 1000;

/// Holds uN traffic, with and without an SRH, to an outage limit while `disturb` runs.
void expect_forwarding_through(SwitchFixture& test, const std::string& what, const Limit& limit,
                               const std::function<void()>& disturb) {
  std::vector<ProbeFlow*> flows;
  for (const auto form : {SrhForm::reduced, SrhForm::full}) {
    const auto packet = tunnelled(test, path({"fcbb:bb00:100:200::"}), form);
    require_forwarded(test, "uN", packet);
    flows.push_back(&test.ports.start(
        {.from = "host1", .packet = packet, .packets_per_second = packets_per_second}));
  }
  disturb();

  const auto end = test.loop.now();
  const auto went_astray = [&](const ReceivedFrame& packet) {
    return packet.port != test.port("host2").name;
  };
  const auto is_back = [&](const ProbeFlow* flow) {
    if (flow->arrived.empty()) return false;
    const auto& latest = flow->arrived.back();
    return flow->sent[latest.sequence].time > end && !went_astray(latest);
  };
  const bool are_back = test.ports.wait_for([&] { return std::ranges::all_of(flows, is_back); },
                                            test.settings.recovery_timeout);
  for (auto* flow : flows) flow->stop();
  Estimate outage;
  for (auto* flow : flows) {
    std::erase_if(test.drain(*flow).arrived, went_astray);
    outage = highest(outage, longest_outage(*flow));
  }
  const auto last = static_cast<std::uint32_t>(flows.front()->sent.size() - 1);
  test.findings.check(srv6::stays_up, are_back, "uN forwards after " + what,
                      (are_back ? "uN forwards after " : "uN no longer forwards after ") + what,
                      {cite(*flows.front(), last)});
  if (are_back)
    test.findings.hold_to_limit(srv6::stays_up, "outage", timed_figure(outage, "s"), limit);
}

Configuration covering_route(const Testbed& testbed, const SwitchSettings& settings) {
  return configuration_for({"route-changes"}, testbed, settings).front();
}

void changes_routes(CasePlan& plan, const Rig& rig, const SwitchSettings& settings) {
  const auto route = covering_route(rig.testbed, settings);
  rig.devices.at(route.device).require("", {"apply-route"});
  plan.rehearse_more = [route](CaseContext& context) {
    context.faults.configure(route);
    context.faults.unconfigure(route);
  };
}

void sids_outlast_route_changes(SwitchFixture& test) {
  const auto& settings = test.settings;
  const auto route = covering_route(test.testbed, settings);
  expect_forwarding_through(test, "a covering route came and went", settings.limits.churn_outage,
                            [&] {
                              for (int i = 0; i < route_changes; ++i) {
                                test.attempt.faults.configure(route);
                                test.loop.sleep(settings.settle_time + settings.quiet_time);
                                test.attempt.faults.unconfigure(route);
                                test.loop.sleep(settings.settle_time + settings.quiet_time);
                              }
                            });
}

/// Sends the packet until it is forwarded or `recovery-timeout` is over, and returns which.
bool await_forwarded(SwitchFixture& test, const TestPacket& packet) {
  const auto is_forwarded = [&] { return probe(test, packet).forwarded.has_value(); };
  return test.loop.ask_until(is_forwarded, test.settings.recovery_timeout, 100ms);
}

/// What a profile applies may not be saved, which is no fault of the switch's.
void require_configuration_kept(SwitchFixture& test) {
  const auto transit = configuration_for({"srv6-transit"}, test.testbed, test.settings).front();
  if (!test.attempt.faults.applies(transit)) return;
  if (await_forwarded(test, tunnelled(test, layout::onward_segments(1)))) return;
  throw Unsupported(
      "what the profile applies does not outlast a restart; save it on the switch, and declare it");
}

void sids_outlast_restarts(SwitchFixture& test) {
  const auto packet = in_container(test, "fcbb:bb00:100:200:300::");
  require_forwarded(test, "uN", packet);
  for (int i = 1; i <= cold_restarts && !test.has_failed(); ++i) {
    restart_switch(test, "cold");
    require_configuration_kept(test);
    await_forwarded(test, packet);
    expect_forward(test, srv6::stays_up, fmt::format("uN after restart {}", i), packet, "host2",
                   shifted_once());
  }
}

void sids_forward_through_a_warm_restart(SwitchFixture& test) {
  expect_forwarding_through(test, "a warm restart", test.settings.limits.warm_restart_outage, [&] {
    restart_switch(test, "warm");
    require_configuration_kept(test);
  });
}

}  // namespace

Recipes srv6_operations_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  const std::vector<std::string> un{"srv6-transit", "srv6-un"};
  return SwitchSuite::of({
      {.id = "srv6/route-changes",
       .title = "A SID forwards while a route that covers it comes and goes",
       .requirements = {stays_up},
       .script = sids_outlast_route_changes,
       .needs = {.ports = ports, .features = un, .add_faults = changes_routes}},
      {.id = "srv6/restart",
       .title = "A SID is back after each restart",
       .requirements = {stays_up},
       .script = sids_outlast_restarts,
       .needs = {.ports = ports, .features = un, .add_faults = restarts("cold")}},
      {.id = "srv6/warm-restart",
       .title = "A SID forwards through a warm restart",
       .requirements = {stays_up},
       .script = sids_forward_through_a_warm_restart,
       .needs = {.ports = ports, .features = un, .add_faults = restarts("warm")}},
  });
}

}  // namespace wireproof
