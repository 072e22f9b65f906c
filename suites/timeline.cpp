#include "suites/timeline.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

/// Packets in flight when a fault strikes must belong to its phase.
constexpr Duration lead_in = 100ms;

LinkFault link_fault(FaultKind kind) {
  return kind == FaultKind::black_hole ? LinkFault::black_hole : LinkFault::down;
}

std::string label_of(const Step& step, FaultKind kind, const Testbed& testbed) {
  if (kind == FaultKind::restart) return "restart of " + testbed.device(step.target).name;
  const auto& link = testbed.link(step.target).name;
  if (kind == FaultKind::link_down) return link + " down";
  if (kind == FaultKind::link_up) return link + " up";
  return fmt::format("{} {} for {}", link, kind == FaultKind::flap ? "down" : "black-holed",
                     format_duration(step.length));
}

LinkUse::Links links_of(const DeviceConfig& device, const Testbed& testbed) {
  LinkUse::Links links;
  for (const auto& link : testbed.links) {
    if (std::ranges::count(link.ends, device.name, &LinkEnd::device) != 0) links.push_back(&link);
  }
  return links;
}

}  // namespace

void require_faults(const std::vector<Step>& timeline, const CaseContext& context) {
  const auto& testbed = context.rig.testbed;
  for (const auto& step : timeline) {
    if (step.fault == FaultKind::restart) {
      context.faults.require_restart(testbed.device(step.target));
    } else if (step.fault) {
      context.faults.require(link_fault(*step.fault), testbed.link(step.target));
    }
  }
}

Timeline::Timeline(const Scenario& scenario, CaseContext& context, Traffic& traffic)
    : scenario_(scenario),
      context_(context),
      loop_(*context.rig.loop),
      traffic_(traffic),
      link_use_(context.rig, traffic.longest_flow_interval()),
      recovery_(loop_, traffic, scenario.limits) {}

void Timeline::play() {
  run_steady(1, scenario_.duration);
  for (std::size_t index = 0; index < scenario_.timeline.size(); ++index) {
    const auto& step = scenario_.timeline[index];
    if (!step.fault) {
      run_steady(traffic_.next_phase(), step.length);
      continue;
    }
    for (unsigned repeat = 1; repeat <= step.count; ++repeat) {
      auto label = label_of(step, *step.fault, context_.rig.testbed);
      if (step.count > 1) label += fmt::format(" ({} of {})", repeat, step.count);
      events_.push_back(run_fault(step, {.kind = *step.fault, .label = label, .step = index}));
      if (!events_.back().recovered) return;
    }
  }
}

void Timeline::run_steady(std::uint16_t phase, Duration length) {
  steady_.push_back(phase);
  recovery_.watch_steady(length);
}

FaultEvent Timeline::run_fault(const Step& step, FaultEvent event) {
  event.max_outage = step.max_outage;
  event.recovery_timeout = scenario_.recovery_timeout;
  context_.progress(event.label);
  if (event.kind == FaultKind::restart) {
    restart_device(step, event);
  } else {
    change_link(step, event);
  }
  event.recovered = recovery_.await(scenario_.recovery_timeout, step.hold);
  event.ended = loop_.now();
  return event;
}

void Timeline::change_link(const Step& step, FaultEvent& event) {
  const auto& link = context_.rig.testbed.link(step.target);
  const auto fault = link_fault(event.kind);
  auto& was_used = used_before_down_[&link];
  if (event.kind != FaultKind::link_up) {
    was_used = link_use_.any_used({&link}, scenario_.recovery_timeout);
  }
  event.was_used = was_used;
  event.phase = traffic_.next_phase();
  loop_.sleep(lead_in);
  auto& faults = context_.faults;
  event.applied =
      event.kind == FaultKind::link_up ? faults.undo(fault, link) : faults.apply(fault, link);
  if (event.kind == FaultKind::flap || event.kind == FaultKind::black_hole) {
    // Both commands take about as long to act, so the fault lasts as long as asked.
    loop_.sleep_until(event.applied.sent + step.length);
    event.undone = faults.undo(fault, link);
  }
  link_use_.paths_changed(loop_.now());
  if (event.kind != FaultKind::link_down && was_used == true) {
    event.used_again = link_use_.any_used({&link}, scenario_.recovery_timeout);
  }
}

void Timeline::restart_device(const Step& step, FaultEvent& event) {
  const auto& device = context_.rig.testbed.device(step.target);
  const auto links = links_of(device, context_.rig.testbed);
  const bool at_edge = traffic_.enters_or_leaves_at(device.name);
  event.was_used = at_edge ? true : link_use_.any_used(links, scenario_.recovery_timeout);
  event.phase = traffic_.next_phase();
  loop_.sleep(lead_in);
  traffic_.expect_restart(device.name);
  const auto restart = context_.faults.restart(device);
  event.applied = restart.down;
  event.undone = restart.back;
  event.seen_away = restart.seen_away;
  link_use_.paths_changed(loop_.now());
  if (!at_edge && event.was_used == true) {
    event.used_again = link_use_.any_used(links, scenario_.recovery_timeout);
  }
}

}  // namespace wireproof
