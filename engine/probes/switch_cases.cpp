#include "engine/probes/switch_cases.h"

#include "engine/probes/features.h"
#include "harness/run/runner.h"

namespace wireproof {
namespace {

constexpr unsigned switch_attempts = 3;

std::vector<const PortConfig*> ports_of(const SwitchCase& test, const Testbed& testbed) {
  std::vector ports{&plan::local_port(testbed, "host1")};
  for (const auto& role : test.ports) {
    ports.push_back(role == "far-host" ? &testbed.port(role) : &plan::local_port(testbed, role));
  }
  for (const auto* port : ports) plan::address(*port, plan::usual_version(testbed));
  return ports;
}

void run_switch_case(const SwitchCase& test, const SwitchSettings& settings, CaseContext& context,
                     bool dry_run) {
  const auto& testbed = context.rig.testbed;
  const auto ports = ports_of(test, testbed);
  const auto pieces = configuration_for(test.needs, testbed, settings);
  if (test.faults) test.faults(context, settings, false);
  context.result.devices = {plan::first_switch(testbed).name};
  if (dry_run) {
    configure(context, pieces, 0s);
    context.progress("sends test packets from " + ports.front()->name);
    if (test.faults) test.faults(context, settings, true);
    return;
  }
  repeat_while_inconclusive(context, switch_attempts, [&] {
    configure(context, pieces, settings.settle_time);
    SwitchTrial(context, settings, ports).run(test.script);
  });
}

}  // namespace

Case make_case(const SwitchCase& test, const Settings& overrides) {
  const auto settings = read_switch_settings(overrides);
  Case made{.id = test.id,
            .title = test.title,
            .suite = test.id,
            .settings = switch_settings().overridden_by(overrides).texts()};
  for (const auto& rule : test.rules) made.requirements.emplace_back(rule.id);
  made.run = [=](CaseContext& context) { run_switch_case(test, settings, context, false); };
  made.rehearse = [=](CaseContext& context) { run_switch_case(test, settings, context, true); };
  made.configuration = [=](const Testbed& testbed) {
    ports_of(test, testbed);
    return configuration_for(test.needs, testbed, settings);
  };
  return made;
}

decltype(SwitchCase::faults) restarts(const std::string& kind) {
  return [kind](CaseContext& context, const SwitchSettings& /*settings*/, bool dry_run) {
    const auto& device = plan::first_switch(context.rig.testbed);
    context.faults.require_restart(device, kind);
    if (dry_run) context.faults.restart(device, kind);
  };
}

}  // namespace wireproof
