#include "engine/streams/trial.h"

#include <fmt/core.h>

#include <numeric>

#include "checkers/streams/delivery.h"
#include "checkers/streams/performance.h"
#include "engine/streams/step_actions.h"
#include "engine/streams/timeline.h"
#include "harness/run/runner.h"

namespace wireproof {
namespace {

constexpr Duration standard_hold = 5s;

std::string describe(const BoundStream& stream) {
  const auto& plan = stream.plan;
  return fmt::format("{} to {}: {} over IPv{}, {} flows, {}-byte frames, {} ({}){}",
                     stream.from->name, stream.to->name, plan.format.protocol->name,
                     static_cast<unsigned>(plan.format.ip), plan.flows, plan.format.frame_size(),
                     format_quantity(plan.rate().bps, "b/s"),
                     format_quantity(plan.packets_per_second, "packets/s"),
                     plan.burst > 1 ? fmt::format(", in bursts of {}", plan.burst) : "") +
         (plan.tunnel ? ", in SRv6 to " + plan.tunnel->ip.destination.text() : "");
}

void judge_steady(const TrafficRecord& traffic, const Phases& steady, const Limits& limits,
                  CaseResult& result, Evidence& evidence) {
  if (limits.max_loss < 1) result.add(judge_loss(traffic, steady, limits.max_loss, evidence));
  for (const auto& finding : judge_handling(traffic, steady, limits, evidence)) result.add(finding);
  if (limits.latency_asked) result.add(judge_latency(traffic, steady, limits.max_latency));
  if (limits.bandwidth_asked) {
    result.add(judge_bandwidth(traffic, steady, limits.min_bandwidth, evidence));
  }
  result.metrics = count_metrics(traffic.counts(steady));
  if (!traffic.read_payloads) result.metrics.erase("corrupted");
  result.metrics.merge(performance_metrics(traffic, steady));
  result.main_metrics = {"sent", "lost", "reordered"};
  if (limits.latency_asked) result.main_metrics = {"latency-p50", "latency-p99"};
  if (limits.bandwidth_asked) result.main_metrics = {"bandwidth"};
  if (!traffic.doubt.empty()) result.conclude(Verdict::inconclusive, traffic.doubt);
}

/// No switch can deliver more than the receiving port takes.
void require_room(const std::vector<BoundStream>& streams, const Rig& rig) {
  std::map<const PortConfig*, double> load;
  for (const auto& stream : streams) {
    const auto bps = load[stream.to] += stream.plan.rate().bps;
    const auto speed = rig.port(*stream.to).speed().bps;
    if (speed <= 0 || bps <= speed * (1 + 1e-9)) continue;
    throw Inconclusive(fmt::format("the port {} cannot take {}: its line rate is {}",
                                   stream.to->name, format_quantity(bps, "b/s"),
                                   format_quantity(speed, "b/s")));
  }
}

/// What a fault that goes wrong has not spoiled is judged before its error is passed on.
void run_trial(const Scenario& scenario, CaseContext& context,
               const std::vector<BoundStream>& streams) {
  Traffic traffic(context, streams, {scenario.delay_threshold, scenario.phases()}, true);
  Timeline timeline(scenario, context, traffic);
  std::exception_ptr error;
  try {
    timeline.play();
  } catch (const Interrupted&) {
    throw;
  } catch (const Unsupported& declined) {
    // What was judged so far must not make the case a pass.
    if (timeline.events().empty()) throw;
    error = std::make_exception_ptr(Inconclusive(declined.what()));
  } catch (const std::runtime_error&) {
    error = std::current_exception();
  }
  try {
    const auto record = traffic.finish();
    judge_steady(record, timeline.steady_phases(), scenario.limits, context.result,
                 context.evidence);
    judge_faults(record, timeline.events(), scenario.limits.max_reordered > 0, context.result,
                 context.evidence);
  } catch (const Inconclusive&) {
    if (!error) throw;
  }
  if (error) std::rethrow_exception(error);
}

}  // namespace

std::vector<Finding> judge_handling(const TrafficRecord& traffic, const Phases& steady,
                                    const Limits& limits, Evidence& evidence) {
  Phases all(traffic.streams.front().plan.phases - 1);
  std::iota(all.begin(), all.end(), 1);
  std::vector findings{judge_duplicates(traffic, steady, evidence),
                       judge_integrity(traffic, all, evidence)};
  if (limits.max_reordered < 1) {
    findings.push_back(judge_order(traffic, steady, limits.max_reordered, evidence));
  }
  return findings;
}

void note_method(const Scenario& scenario, const std::vector<BoundStream>& streams,
                 CaseResult& result) {
  if (scenario.full_method && scenario.duration < scenario.full_method->duration) {
    result.title += " (shortened)";
    result.notes.push_back(fmt::format(
        "Shortened: a trial lasts {}, where {} asks for {}.", format_duration(scenario.duration),
        scenario.full_method->name, format_duration(scenario.full_method->duration)));
  }
  for (const auto& stream : streams) result.notes.push_back(describe(stream) + ".");
  result.notes.push_back(fmt::format("A packet later than {} counts as lost.",
                                     format_duration(scenario.delay_threshold)));
  auto hold = standard_hold;
  for (const auto& step : scenario.timeline) hold = step.fault ? std::min(hold, step.hold) : hold;
  if (hold < standard_hold) {
    result.notes.push_back(fmt::format("A recovery must hold for {}, where RFC 6413 asks for {}.",
                                       format_duration(hold), format_duration(standard_hold)));
  }
}

void run_trials(const Scenario& scenario, CaseContext& context) {
  require_ports(scenario.streams, context.rig.testbed);
  require_faults(scenario.timeline, context);
  auto& result = context.result;
  const auto streams = bind_streams(scenario.streams, context.rig);
  if (scenario.limits.max_loss == 0) require_room(streams, context.rig);
  note_method(scenario, streams, result);
  repeat_while_inconclusive(context, scenario.attempts,
                            [&] { run_trial(scenario, context, streams); });
}

}  // namespace wireproof
