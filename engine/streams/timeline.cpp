#include "engine/streams/timeline.h"

#include <fmt/core.h>

#include "engine/streams/step_actions.h"

namespace wireproof {
namespace {

/// Packets in flight when a fault strikes must belong to its phase.
constexpr Duration lead_in = 100ms;

LinkUse::Links links_of(const DeviceConfig& device, const Testbed& testbed) {
  LinkUse::Links links;
  for (const auto& link : testbed.links) {
    if (std::ranges::count(link.ends, device.name, &LinkEnd::device) != 0) links.push_back(&link);
  }
  return links;
}

}  // namespace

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
      auto label = label_of(step, context_.rig.testbed);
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
  event.max_link_up_time = step.max_link_up_time;
  event.silent = step.silent;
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
  const auto fault = link_fault(step);
  auto& was_used = used_before_down_[&link];
  if (event.kind != FaultKind::link_up) {
    was_used = link_use_.any_used({&link}, scenario_.recovery_timeout);
  }
  event.was_used = was_used;
  event.phase = traffic_.next_phase();
  loop_.sleep(lead_in);
  auto& faults = context_.faults;
  const auto repair = [&]() -> Change {
    const auto times = faults.undo(fault, link);
    const auto [low, high] = std::pair(to_seconds(times.soonest), to_seconds(times.latest));
    if (!step.silent) event.link_up_time = Estimate{(low + high) / 2, low, high};
    return times;
  };
  event.applied = event.kind == FaultKind::link_up ? repair() : faults.apply(fault, link);
  if (event.kind == FaultKind::flap || event.kind == FaultKind::black_hole) {
    // Both commands take about as long to act, so the fault lasts as long as asked.
    loop_.sleep_until(event.applied.sent + step.length);
    event.undone = repair();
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
  const auto restart = restart_for(step, context_);
  event.applied = restart.down;
  event.undone = restart.back;
  event.seen_away = restart.seen_away;
  link_use_.paths_changed(loop_.now());
  if (!at_edge && event.was_used == true) {
    event.used_again = link_use_.any_used(links, scenario_.recovery_timeout);
  }
}

}  // namespace wireproof
