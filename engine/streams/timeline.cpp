#include "engine/streams/timeline.h"

#include <fmt/core.h>

#include "checkers/streams/outage.h"
#include "engine/streams/step_actions.h"
#include "harness/base/nearest.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// A phase begins this long before its fault, so that the packets then in flight belong to it.
constexpr Duration lead_in = 100ms;

}  // namespace

Timeline::Timeline(const Scenario& scenario, Attempt& attempt, Traffic& traffic)
    : scenario_(scenario),
      attempt_(attempt),
      traffic_(traffic),
      player_(attempt, traffic.longest_flow_interval(), scenario.recovery_timeout),
      recovery_(attempt.loop, traffic, scenario.limits) {
  for (const auto& device : attempt.rig.testbed.devices) {
    if (traffic.enters_or_leaves_at(device.name)) player_.assume_used(device.name);
  }
}

void Timeline::play(Duration steady_length) {
  run_steady(1, steady_length);
  for (std::size_t index = 0; index < scenario_.timeline.size(); ++index) {
    const auto& step = scenario_.timeline[index];
    if (!step.fault) {
      run_steady(traffic_.next_phase(), step.length);
      continue;
    }
    for (unsigned repeat = 1; repeat <= step.count; ++repeat) {
      auto label = label_of(step, attempt_.rig.testbed);
      if (step.count > 1) label += fmt::format(" ({} of {})", repeat, step.count);
      events_.push_back(run_fault(step, {.kind = *step.fault, .label = label, .step = index}));
      if (events_.back().recovered) continue;
      attempt_.result.cut_short = repeat < step.count || index + 1 < scenario_.timeline.size();
      return;
    }
  }
}

void Timeline::confirm_hits(const TrafficRecord& record) {
  for (const auto& [phase, played] : played_in_phase_) {
    if (measure_outage(record, phase, true).flows_affected != 0) player_.confirm_hit(played);
  }
}

void Timeline::run_steady(std::uint16_t phase, Duration length) {
  steady_.push_back(phase);
  recovery_.watch_steady(length);
}

FaultEvent Timeline::run_fault(const Step& step, FaultEvent event) {
  event.max_outage = step.max_outage;
  event.max_link_up_time = step.max_link_up_time;
  event.recovery_timeout = scenario_.recovery_timeout;
  attempt_.progress(event.label);

  const auto anomalies_before = traffic_.anomalies();
  auto played = change_fabric(step, event);
  const auto& fault = played.fault;
  const bool is_repair = step.fault == FaultKind::link_up;
  event.applied = is_repair ? played.undone.value() : played.applied;
  if (!is_repair) event.undone = played.undone;
  event.link_up_time = played.link_up_time;

  const bool is_at_edge = fault.is_restart() && traffic_.enters_or_leaves_at(fault.device->name);
  if (!step.lasts() && !is_at_edge && played.was_used == true)
    event.used_again = player_.is_used(fault);
  // No other path leads around the switch that a port is cabled to, so no default limit is fair.
  const bool stops_forwarding = step.kind == "cold" || step.kind == "power" || step.kind == "fast";
  if (is_at_edge && stops_forwarding && step.has_default_outage) event.max_outage.value.reset();

  event.recovered = recovery_.await(scenario_.recovery_timeout, step.hold);
  event.ended = attempt_.loop.now();
  if (step.lasts()) {
    if (traffic_.anomalies() == anomalies_before) player_.confirm_left(played);
    in_force_[fault.link] = played;
  }
  if (!is_repair) played_in_phase_[event.phase] = played;
  return event;
}

void Timeline::begin_phase(FaultEvent& event) {
  event.phase = traffic_.next_phase();
  attempt_.loop.sleep(lead_in);
}

PlayedFault Timeline::change_fabric(const Step& step, FaultEvent& event) {
  const auto fault = fault_of(step, attempt_.rig.testbed);
  if (step.fault == FaultKind::link_up) {
    auto played = in_force_.at(fault.link);
    begin_phase(event);
    player_.repair(played);
    return played;
  }
  const auto before_fault = [&] {
    begin_phase(event);
    if (fault.is_restart()) traffic_.expect_restart(fault.device->name);
    if (step.upgrade) attempt_.faults.stage_upgrade(*fault.device, step.image, step.version);
  };
  if (step.lasts()) return player_.apply(fault, {.before_fault = before_fault});
  auto played = player_.play(fault, step.length, {.before_fault = before_fault});
  if (fault.is_restart()) judge_restart(step, *fault.device);
  return played;
}

/// Adds the findings on a declared capability, and on the version after an upgrade.
void Timeline::judge_restart(const Step& step, const DeviceConfig& device) {
  auto& findings = attempt_.findings;
  const auto capability = restart_capability(step.kind);
  if (device.capabilities.contains(capability) &&
      findings.verdict_on(fabric::capability.id) == Verdict::skip) {
    findings.check(fabric::capability, true, "the " + capability + " that is declared",
                   device.name + " carried it out", {}, Basis::certain);
  }
  if (!step.upgrade) return;
  const auto running = attempt_.rig.devices.at(device.name).tell("version");
  findings.check(fabric::upgrades, matches(running, step.version), "the version " + step.version,
                 device.name + " runs " + running, {}, Basis::certain);
}

}  // namespace wireproof
