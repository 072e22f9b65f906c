#include <fmt/format.h>

#include "engine/probes/congestion.h"
#include "engine/probes/features.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

/// While a storm on host2 blocks its queue, the switch pauses host1. When the watchdog fires, that
/// ends, whether the watchdog drops or forwards.
struct StormRecord {
  BenchFlow& flow;
  Storm storm;
  std::vector<PauseEpisode> episodes;
};

FlowPlan light_flow(const SwitchTrial& t, const std::string& to, std::uint8_t dscp) {
  auto plan = t.flow("host1", to, dscp);
  plan.packet.payload_size = 64;
  plan.packets_per_second = 1000;
  return plan;
}

/// Runs `before_end` while the storm still rages.
StormRecord weather(
    SwitchTrial& t, unsigned mask, Duration length,
    const std::function<void()>& before_end = [] {}) {
  auto plan = lossless_flow(t, "host1", "host2");
  plan.rate = t.settings.times_bottleneck(4);
  plan.kept_bytes = 160;
  auto& storm = t.bench.start_storm(t.port("host2"), mask);
  auto& flow = t.bench.start(plan);
  t.loop.sleep(length);
  flow.stop();
  const auto episodes =
      pause_episodes(t.bench.pauses(t.port("host1"), storm.first), t.settings.dscp.priority,
                     t.speed("host1"), t.settings.watchdog.detection / 4);
  before_end();
  t.bench.end_storm(storm);
  if (storm.longest_gap >= pause_time(longest_pause, t.speed("host2"))) {
    throw Inconclusive("the tester left a gap of " + format_duration(storm.longest_gap) +
                       " in its storm, which let the pause run out");
  }
  if (episodes.empty())
    throw Inconclusive(
        "the storm on host2 drew no pause on host1: host2 may not send pause frames, or "
        "bottleneck-rate is too low to fill the queue");
  return {flow, storm, episodes};
}

Duration long_storm(const SwitchSettings::Watchdog& times) {
  return 2 * times.detection + times.restoration + 3 * times.slack;
}

/// Returns whether it fired.
bool judge_firing(SwitchTrial& t, const StormRecord& record, const std::string& what) {
  const auto& times = t.settings.watchdog;
  const auto held = record.episodes.front().until - record.storm.first;
  if (held >= long_storm(times) - times.slack) {
    return t.require(switching::watchdog_fires, false, "the watchdog fires in " + what,
                     "host1 was still paused after " + format_duration(long_storm(times)));
  }
  // The switch may let its last pause run out.
  const auto error = to_seconds(t.timing_error("host1", "host2"));
  const auto lapse = to_seconds(pause_time(longest_pause, t.speed("host1")));
  const Estimate detection{to_seconds(held), to_seconds(held) - lapse - error,
                           to_seconds(held) + error};
  t.hold_to_window(switching::watchdog_fires, "the time to detect " + what, detection,
                   to_seconds(std::max(times.detection - times.slack, times.detection / 2)),
                   to_seconds(times.detection + times.slack));
  if (!t.context.result.metrics.contains("detection-time"))
    t.measure("detection-time", detection, "s");
  t.require(switching::watchdog_fires, record.episodes.size() == 1,
            "one trigger, held to the end of " + what,
            fmt::format("host1 was paused {} times in {}", record.episodes.size(), what));
  return true;
}

void judge_restoration(SwitchTrial& t, const Storm& storm, const std::string& what) {
  const auto& times = t.settings.watchdog;
  auto& probe = t.bench.start(light_flow(t, "host2", t.settings.dscp.lossless));
  t.loop.sleep(times.restoration + 2 * times.slack);
  const auto delivered = t.finish(probe).delivered();
  const std::size_t back =
      delivered.rend() - std::find(delivered.rbegin(), delivered.rend(), false);
  if (back == delivered.size())
    return t.require_no_loss(switching::watchdog_restores, probe, "the queue after " + what);
  const auto high = to_seconds(probe.sent[back].time - storm.last);
  const auto low = back == 0 ? 0 : to_seconds(probe.sent[back - 1].time - storm.last);
  const Estimate restoration{(low + high) / 2, low, high};
  t.hold_to_window(switching::watchdog_restores, "the time to restore after " + what, restoration,
                   0, to_seconds(times.restoration + times.slack));
  if (!t.context.result.metrics.contains("restoration-time"))
    t.measure("restoration-time", restoration, "s");
}

void probe_lossless_queues(SwitchTrial& t, const std::string& when) {
  for (const std::string to : {"host2", "host3"}) {
    auto plan = light_flow(t, to, t.settings.dscp.lossless);
    plan.count = 100;
    t.require_no_loss(switching::watchdog_restores, t.send(plan),
                      fmt::format("the lossless class to {} {}", to, when));
  }
}

void watchdog_ends_a_storm(SwitchTrial& t) {
  provoke_pause(t);
  const auto lossless = 1U << t.settings.dscp.priority;
  const auto brief = weather(t, lossless, t.settings.watchdog.detection * 2 / 5);
  t.require_no_loss(switching::watchdog_fires, t.drain(brief.flow),
                    "a queue in a storm that is too short to detect");
  for (const auto mask : {lossless, 0xffU}) {
    const std::string what =
        mask == lossless ? "a storm on one priority" : "a storm on every priority";
    auto& bystander = t.bench.start(light_flow(t, "host2", t.settings.dscp.lossy));
    const auto record = weather(t, mask, long_storm(t.settings.watchdog));
    bystander.stop();
    if (!judge_firing(t, record, what)) return;
    judge_restoration(t, record.storm, what);
    t.require_no_loss(switching::watchdog_restores, t.drain(bystander), "another queue in " + what);
    probe_lossless_queues(t, "after " + what);
    if (t.has_failed()) return;
  }
}

void storm_leaves_nothing_behind(SwitchTrial& t) {
  provoke_pause(t);
  const auto watchdog = configuration_for({"watchdog"}, t.testbed, t.settings);
  const auto length = long_storm(t.settings.watchdog);
  const auto record = weather(t, 1U << t.settings.dscp.priority, length,
                              [&] { t.context.faults.unconfigure(watchdog.front()); });
  if (record.episodes.front().until >= record.storm.first + length)
    throw Inconclusive("the watchdog did not fire");
  if (!t.context.faults.applies(watchdog.front()))
    t.note("The watchdog is declared, so it was not stopped during the storm.");
  t.context.faults.restart(t.device().config(), "warm");
  configure(t.context, watchdog, t.settings.settle_time);
  t.warm_up(t.settings.recovery_timeout);
  t.loop.sleep(t.settings.watchdog.restoration + t.settings.watchdog.slack);
  probe_lossless_queues(t, "after a storm and a warm restart");
}

}  // namespace

SwitchCases watchdog_cases() {
  using namespace switching;
  const std::vector<std::string> needs{"bottleneck", "classes", "pfc", "watchdog"};
  return {{"switch/pfc/watchdog",
           "The watchdog fires once in a storm, and restores the queue after it",
           {watchdog_fires, watchdog_restores},
           {"host2", "host3"},
           needs,
           watchdog_ends_a_storm},
          {"switch/pfc/watchdog-restart",
           "A storm leaves nothing behind across a warm restart",
           {watchdog_restores},
           {"host2", "host3"},
           needs,
           storm_leaves_nothing_behind,
           restarts("warm")}};
}

}  // namespace wireproof
