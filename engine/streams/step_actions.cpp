#include "engine/streams/step_actions.h"

#include <fmt/core.h>

#include "engine/streams/stream_setup.h"

namespace wireproof {
namespace {

void rehearse_step(const Step& step, CaseContext& context) {
  const auto fault = fault_of(step, context.rig.testbed);
  auto& injector = context.faults;
  if (step.upgrade) injector.stage_upgrade(*fault.device, step.image, step.version);
  if (step.lasts()) {
    injector.apply(fault.kind, *fault.link);
  } else if (step.fault == FaultKind::link_up) {
    injector.undo(fault.kind, *fault.link);
  } else {
    fault.rehearse(injector);
  }
}

}  // namespace

Fault fault_of(const Step& step, const Testbed& testbed) {
  if (step.fault == FaultKind::restart)
    return Fault::restart_of(testbed.device(step.target), step.kind);
  return Fault::on_link(testbed.link(step.target),
                        step.silent ? LinkFault::black_hole : LinkFault::down);
}

std::string label_of(const Step& step, const Testbed& testbed) {
  const auto fault = fault_of(step, testbed);
  if (step.upgrade) return fmt::format("upgrade of {} to {}", fault.device->name, step.version);
  if (step.fault == FaultKind::link_up) return fault.link->name + " up";
  if (fault.is_restart() || step.lasts()) return fault.label();
  return fault.label() + " for " + format_duration(step.length);
}

void require_faults(const std::vector<Step>& timeline, const CaseContext& context) {
  for (const auto& step : timeline) {
    if (!step.fault) continue;
    const auto fault = fault_of(step, context.rig.testbed);
    if (step.upgrade) {
      if (step.image.empty() || step.version.empty())
        throw Unsupported("it upgrades only when it is given an image and its version");
      context.faults.require_upgrade(*fault.device);
    }
    fault.require(context.faults);
  }
}

void rehearse(const Scenario& scenario, CaseContext& context) {
  const auto& testbed = context.rig.testbed;
  require_ports(scenario.streams, testbed);
  require_faults(scenario.timeline, context);
  for (const auto& stream : scenario.streams) {
    context.progress(fmt::format("sends {} flows from {} to {}", stream.flows,
                                 testbed.port(stream.from).name, testbed.port(stream.to).name));
  }
  for (const auto& step : scenario.timeline) {
    if (!step.fault) continue;
    const auto times = step.count > 1 ? fmt::format(", {} times", step.count) : "";
    context.progress(label_of(step, testbed) + times + ":");
    rehearse_step(step, context);
  }
}

}  // namespace wireproof
