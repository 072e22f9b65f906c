#include <fmt/format.h>

#include "engine/probes/congestion.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr std::size_t pauses_per_incast = 4;
constexpr int blockages = 5;

void judge_pause_frames(SwitchTrial& t, const std::string& role, Time since) {
  const auto frames = t.bench.pauses(t.port(role), since);
  const auto expected =
      fmt::format("well-formed pauses to {} for priority {} alone", role, t.settings.dscp.priority);
  for (const auto* frame : frames) {
    const auto view = decode_pause(frame->frame).value();
    std::string fault = view.link_wide          ? "it pauses the whole link"
                        : view.fault != nullptr ? view.fault
                                                : "";
    for (std::size_t other = 0; other < priorities && fault.empty(); ++other) {
      if (other != t.settings.dscp.priority && view.pause.names(other) &&
          view.pause.quanta[other] != 0) {
        fault = fmt::format("it stops priority {}", other);
      }
    }
    if (!fault.empty())
      return void(t.require(switching::lossless, false, expected, "a pause came, and " + fault,
                            {cite(*frame)}));
  }
  t.require(switching::lossless, true, expected, fmt::format("so were all {}", frames.size()));
}

void lossless_incast(SwitchTrial& t, std::size_t payload_size) {
  const auto priority = t.settings.dscp.priority;
  const auto before = t.bench.stops(t.port("host1"), priority);
  std::vector<BenchFlow*> flows;
  for (const auto* from : {"host1", "host2"}) {
    auto plan = lossless_flow(t, from, "host3");
    plan.packet.payload_size = payload_size;
    plan.rate = t.settings.times_bottleneck(1.5);
    plan.kept_bytes = 160;
    flows.push_back(&t.bench.start(plan));
  }
  auto lossy = t.flow("host1", "host3", t.settings.dscp.lossy);
  lossy.rate = t.settings.bottleneck;
  lossy.kept_bytes = 160;
  auto& beside = t.bench.start(lossy);
  const auto was_paused = [&] {
    return t.bench.stops(t.port("host1"), priority) >= before + pauses_per_incast;
  };
  t.await(*flows[0], [&] { return was_paused() || flows[0]->shows_loss() || flows[0]->done(); });
  for (auto* flow : {flows[0], flows[1], &beside}) flow->stop();
  if (!was_paused() && t.drain(*flows[0]).lost() == 0)
    throw Inconclusive("the incast drew too few pauses");
  for (auto* flow : flows) {
    t.require_no_loss(
        switching::lossless, t.drain(*flow),
        fmt::format("an incast of {}-byte frames from {}", flow->frame_size, flow->from->name));
  }
}

/// Each blockage is too short for a watchdog.
void lossless_while_blocked(SwitchTrial& t) {
  auto plan = lossless_flow(t, "host1", "host2");
  plan.rate = t.settings.times_bottleneck(2);
  plan.kept_bytes = 160;
  auto& flow = t.bench.start(plan);
  for (int i = 0; i < blockages; ++i) {
    auto& storm = t.bench.start_storm(t.port("host2"), 1U << t.settings.dscp.priority);
    t.loop.sleep(t.settings.watchdog.detection / 4);
    t.bench.end_storm(storm);
    t.loop.sleep(t.settings.watchdog.detection / 4);
  }
  const auto sent = flow.sent.size();
  const bool resumed = t.loop.run_for([&] { return flow.passed > sent; }, t.settings.reply_timeout);
  t.require(switching::lossless, resumed, "traffic again after the pauses",
            resumed ? "it resumed" : "the lossless class stayed stopped");
  t.require_no_loss(switching::lossless, t.finish(flow),
                    "the lossless class to a port that pauses it");
}

void congestion_loses_nothing(SwitchTrial& t) {
  const auto start = t.loop.now();
  for (const auto* from : {"host1", "host2"}) provoke_pause(t, from);
  std::size_t largest = 4096;
  for (const auto* role : {"host1", "host2", "host3"})
    largest = std::min<std::size_t>(largest, t.port(role).mtu - 84U);
  for (const auto size : {std::size_t{64}, largest}) lossless_incast(t, size);
  lossless_while_blocked(t);
  for (const auto* role : {"host1", "host2"}) judge_pause_frames(t, role, start);
}

}  // namespace

SwitchCases lossless_cases() {
  return {{"switch/pfc/lossless",
           "Congestion draws pauses for the lossless priority alone, and no loss",
           {switching::lossless},
           {"host2", "host3"},
           {"bottleneck", "classes", "pfc"},
           congestion_loses_nothing}};
}

}  // namespace wireproof
