#include <fmt/format.h>

#include <algorithm>

#include "checkers/srv6/behaviours.h"
#include "engine/probes/congestion.h"
#include "engine/probes/switch_fixture.h"
#include "harness/spec/switch_ports.h"
#include "harness/spec/switching.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr std::size_t pauses_per_incast = 4;
constexpr int blockages = 5;
constexpr std::size_t largest_roce_payload = 4096;
/// A WRITE Only over IPv6 has this much besides its payload, and some to spare.
constexpr std::size_t roce_overhead = 84;

/// Returns what is wrong with a pause frame, or "".
std::string pause_fault(const ReceivedFrame& frame, std::size_t lossless_priority) {
  const auto view = decode_pause(frame.frame).value();
  if (view.link_wide) return "it pauses the whole link";
  if (view.fault != nullptr) return view.fault;
  for (std::size_t other = 0; other < priorities; ++other) {
    if (other != lossless_priority && view.pause.names(other) && view.pause.quanta[other] != 0)
      return fmt::format("it stops priority {}", other);
  }
  return "";
}

void judge_pause_frames(SwitchFixture& test, const std::string& role, Time since) {
  const auto priority = test.settings.dscp.priority;
  const auto frames = test.ports.pauses(test.port(role), since);
  const auto expected =
      fmt::format("well-formed pauses to {} for priority {} alone", role, priority);
  for (const auto* frame : frames) {
    const auto fault = pause_fault(*frame, priority);
    if (fault.empty()) continue;
    test.findings.check(switching::lossless, false, expected, "a pause came, and " + fault,
                        {cite(*frame)}, Basis::certain);
    return;
  }
  test.findings.check(
      switching::lossless, true, expected,
      fmt::format("all {} pause frames were well formed, and stopped no other priority",
                  frames.size()));
}

void lossless_incast(SwitchFixture& test, const Requirement& rule, std::size_t payload_size,
                     Ecn ecn) {
  const auto stops = [&] {
    return test.ports.stops(test.port("host1"), test.settings.dscp.priority);
  };
  const auto enough = stops() + pauses_per_incast;
  std::vector<ProbeFlow*> flows;
  for (const auto* from : {"host1", "host2"}) {
    auto plan = lossless_flow(test, from, "host3");
    plan.packet.payload_size = payload_size;
    plan.packet.ip.ecn = ecn;
    plan.rate = test.settings.times_bottleneck(1.5);
    flows.push_back(&test.ports.start(plan));
  }
  // A lossy class competes for the buffer, and must draw no pause of its own.
  auto lossy = test.flow("host1", "host3", test.settings.dscp.lossy);
  lossy.rate = test.settings.bottleneck;
  lossy.kept_bytes = header_bytes;
  auto& beside = test.ports.start(lossy);

  auto& from_host1 = *flows.front();
  test.await(from_host1,
             [&] { return stops() >= enough || from_host1.shows_loss() || from_host1.done(); });
  beside.stop();
  for (auto* flow : flows) flow->stop();
  if (stops() < enough && test.drain(from_host1).lost() == 0) {
    throw Inconclusive("the incast drew too few pauses, with host1 sending " +
                       format_quantity(from_host1.sent_rate().bps, "b/s"));
  }
  for (auto* flow : flows) {
    test.expect_no_loss(rule, test.drain(*flow),
                        fmt::format("an incast of {}-byte {} frames from {}", flow->frame_size,
                                    name(ecn), flow->from->name));
  }
}

/// Host2 pauses the switch again and again, each time too briefly for a watchdog.
void lossless_while_blocked(SwitchFixture& test, const Requirement& rule, int times, Ecn ecn) {
  const auto blockage = test.settings.watchdog.detection / 4;
  const auto stops = [&] {
    return test.ports.stops(test.port("host1"), test.settings.dscp.priority);
  };
  const auto stops_before = stops();
  auto plan = lossless_flow(test, "host1", "host2");
  plan.packet.ip.ecn = ecn;
  plan.rate = test.settings.times_bottleneck(2);
  auto& flow = test.ports.start(plan);
  for (int i = 0; i < times; ++i) {
    auto& storm = test.ports.start_storm(test.port("host2"), lossless_mask(test));
    test.loop.sleep(blockage);
    test.ports.end_storm(storm);
    test.loop.sleep(blockage);
  }
  const auto sent = flow.sent.size();
  const bool resumed =
      test.ports.wait_for([&] { return flow.arrived_up_to > sent; }, test.settings.reply_timeout);
  test.finish(flow);

  const bool was_held = std::ranges::any_of(flow.arrived, [&](const ReceivedFrame& packet) {
    return flow.latency(packet) - packet.slack > blockage / 2;
  });
  if (resumed && flow.lost() == 0 && !was_held && stops() == stops_before) {
    test.findings.not_provoked(
        rule, "the pauses from host2 held up no packet, and drew no pause on host1");
    return;
  }
  test.findings.check(rule, resumed, "traffic again after the pauses",
                      resumed ? "the lossless class resumed" : "the lossless class stayed stopped");
  test.expect_no_loss(
      rule, flow, fmt::format("the lossless class, as {}, to a port that pauses it", name(ecn)));
}

void congestion_loses_nothing(SwitchFixture& test) {
  const auto start = test.loop.now();
  for (const auto* from : {"host1", "host2"}) provoke_pause(test, from);
  auto largest = largest_roce_payload;
  for (const auto* role : {"host1", "host2", "host3"})
    largest = std::min(largest, test.port(role).mtu - roce_overhead);
  for (const auto size : {small_payload, largest})
    lossless_incast(test, switching::lossless, size, Ecn::ect0);
  lossless_while_blocked(test, switching::lossless, blockages, Ecn::ect0);
  for (const auto* role : {"host1", "host2"}) judge_pause_frames(test, role, start);
}

/// RFC 3168 §5 lets a queue drop Not-ECT where it would mark ECT. A lossless queue must not, since
/// it would then never grow deep enough to draw a pause.
void every_ecn_value_is_lossless(SwitchFixture& test) {
  const auto& rule = switch_ports::lossless_for_any_ecn;
  for (const auto* from : {"host1", "host2"}) provoke_pause(test, from);
  for (const auto ecn : ecn_values) {
    lossless_incast(test, rule, TestPacket().payload_size, ecn);
    lossless_while_blocked(test, rule, 1, ecn);
  }
}

/// A flood ignores its pauses. The headroom is what the switch took in after the first of them.
void headroom_takes_the_rest(SwitchFixture& test) {
  provoke_pause(test);
  const auto start = test.loop.now();
  const auto before = test.attempt.watch.budget();
  auto plan = lossless_flow(test, "host1", "host3");
  plan.obeys.reset();
  const auto& flow = test.drain(flood(test, plan, &ProbeFlow::shows_loss));
  const auto pauses = test.ports.pauses(test.port("host1"), start);
  const auto episodes =
      pause_episodes(pauses, test.settings.dscp.priority, test.speed("host1"), 0s);
  if (episodes.empty()) throw Inconclusive("the second flood drew no pause");

  const auto error = test.timing_error("host1", "host3", before);
  const auto peak = peak_backlog(flow, error);
  const auto at_pause = backlog_at(flow, episodes.front().from, error + pauses.front()->slack);
  const Estimate after_pause{.value = peak.value - at_pause.value,
                             .low = peak.low - at_pause.high,
                             .high = peak.high - at_pause.low};
  const auto in_bytes = [&](const Estimate& frames) {
    return timed_figure(backlog_bytes(flow, frames, flow.frame_size), "B");
  };
  test.findings.measure_aside("pause-threshold", in_bytes(at_pause));
  test.findings.hold_to_limit(switching::headroom, "headroom", in_bytes(after_pause),
                              test.settings.limits.headroom);
}

}  // namespace

Recipes pfc_lossless_cases() {
  return SwitchSuite::of({
      {.id = "switch/pfc/lossless",
       .title = "Congestion draws pauses for the lossless priority alone, and no loss",
       .requirements = {switching::lossless},
       .script = congestion_loses_nothing,
       .needs = {.ports = {"host2", "host3"}, .features = {"bottleneck", "classes", "pfc"}}},
      {.id = "switch/pfc/ecn-values",
       .title = "A lossless class that is marked loses nothing, with each ECN value",
       .requirements = {switch_ports::lossless_for_any_ecn},
       .script = every_ecn_value_is_lossless,
       .needs = {.ports = {"host2", "host3"}, .features = {"bottleneck", "classes", "ecn", "pfc"}}},
      {.id = "switch/pfc/headroom",
       .title = "How much a port takes in after it has sent a pause",
       .requirements = {switching::headroom},
       .script = headroom_takes_the_rest,
       .needs = {.ports = {"host3"}, .features = {"bottleneck", "classes", "pfc"}}},
  });
}

}  // namespace wireproof
