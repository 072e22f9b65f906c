#include "engine/streams/step_actions.h"

#include <fmt/core.h>

#include "engine/streams/stream_setup.h"
#include "harness/base/nearest.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

void require_image(const Step& step, const DeviceConfig& device, const CaseContext& context) {
  if (step.image.empty() || step.version.empty()) {
    throw Unsupported("it upgrades only when it is given an image and its version");
  }
  context.faults.require_upgrade(device);
}

void rehearse_step(const Step& step, CaseContext& context) {
  if (step.fault == FaultKind::restart) {
    restart_for(step, context);
    return;
  }
  const auto& link = context.rig.testbed.link(step.target);
  if (step.fault != FaultKind::link_up) context.faults.apply(link_fault(step), link);
  if (!step.lasts()) context.faults.undo(link_fault(step), link);
}

}  // namespace

LinkFault link_fault(const Step& step) {
  return step.silent ? LinkFault::black_hole : LinkFault::down;
}

std::string label_of(const Step& step, const Testbed& testbed) {
  if (step.fault == FaultKind::restart) {
    const auto& device = testbed.device(step.target).name;
    if (step.upgrade) return fmt::format("upgrade of {} to {}", device, step.version);
    return fmt::format("{} of {}", restart_capability(step.kind), device);
  }
  const auto& link = testbed.link(step.target).name;
  if (step.fault == FaultKind::link_up) return link + " up";
  const auto state = link + (step.silent ? " black-holed" : " down");
  return step.lasts() ? state : state + " for " + format_duration(step.length);
}

void require_faults(const std::vector<Step>& timeline, const CaseContext& context) {
  const auto& testbed = context.rig.testbed;
  for (const auto& step : timeline) {
    if (step.fault == FaultKind::restart) {
      const auto& device = testbed.device(step.target);
      if (step.upgrade) require_image(step, device, context);
      context.faults.require_restart(device, step.kind);
    } else if (step.fault) {
      context.faults.require(link_fault(step), testbed.link(step.target));
    }
  }
}

FaultInjector::Restart restart_for(const Step& step, CaseContext& context) {
  const auto& device = context.rig.testbed.device(step.target);
  auto& result = context.result;
  if (step.upgrade) context.faults.stage_upgrade(device, step.image, step.version);
  const auto times = context.faults.restart(device, step.kind);
  const std::string declared(fabric::capability.id);
  if (device.capabilities.contains(restart_capability(step.kind)) &&
      result.verdict_on(declared) == Verdict::skip) {
    result.add({declared, Verdict::pass,
                "the " + restart_capability(step.kind) + " that is declared",
                device.name + " carried it out"});
  }
  if (step.upgrade) {
    const auto running = context.rig.devices.at(device.name).tell("version");
    result.add({std::string(fabric::upgrades.id),
                matches(running, step.version) ? Verdict::pass : Verdict::fail,
                "the version " + step.version, device.name + " runs " + running});
  }
  return times;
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
