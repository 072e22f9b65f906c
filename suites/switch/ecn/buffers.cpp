#include <fmt/format.h>

#include <algorithm>

#include "checkers/figures/statistics.h"
#include "engine/probes/congestion.h"
#include "engine/probes/overload.h"
#include "harness/spec/switching.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

/// The shares of an incast are counted over this many packets from each sender.
constexpr std::size_t incast_packets = 6000;
constexpr std::uint32_t bystander_packets = 200;

// RFC 8239 §4: the buffer is what a burst at more than the port's rate fills before it loses.
void queue_holds_a_burst(SwitchFixture& test) {
  const auto before = test.attempt.watch.budget();
  auto plan = test.flow("host1", "host3", test.settings.dscp.lossy);
  plan.kept_bytes = header_bytes;
  const auto& flow = test.drain(flood(test, plan, &ProbeFlow::shows_loss));
  const auto peak = peak_backlog(flow, test.timing_error("host1", "host3", before));
  const auto depth = backlog_bytes(flow, peak, flow.frame_size);
  test.attempt.note(fmt::format("The burst was of {}-byte frames, sent at {}.", flow.frame_size,
                                format_quantity(flow.sent_rate().bps, "b/s")));
  test.findings.hold_to_limit(switching::buffer_depth, "buffer-depth", timed_figure(depth, "B"),
                              test.settings.limits.buffer);
}

/// Returns the Jain index of two uncertain shares, in percent.
Estimate fairness_of(Estimate less, Estimate more) {
  if (less.value > more.value) std::swap(less, more);
  const bool may_be_equal = less.high >= more.low;
  return {.value = 100 * jain_index({less.value, more.value}),
          .low = 100 * jain_index({less.low, more.high}),
          .high = may_be_equal ? 100 : 100 * jain_index({less.high, more.low})};
}

void incast_is_fair(SwitchFixture& test) {
  std::vector<ProbeFlow*> flows;
  for (const auto* from : {"host1", "host2"})
    flows.push_back(
        &test.ports.start(uneven_flow(test, from, "host3", test.settings.dscp.lossy, 1.5)));
  await_overflow(test, flows);
  const std::array first{flows[0]->sent.size(), flows[1]->sent.size()};
  const auto has_enough = [&] { return flows[0]->sent.size() >= first[0] + incast_packets; };
  for (const auto* flow : flows) test.await(*flow, has_enough);
  for (auto* flow : flows) flow->stop();

  std::vector<Estimate> shares;
  auto chart = bar_chart("Delivered share of each sender", "%");
  for (std::size_t i = 0; i < flows.size(); ++i) {
    // Only a sender that could fill the port alone shows whether the switch favours it.
    require_overload(test, test.drain(*flows[i]));
    shares.push_back(delivered_share(*flows[i], first[i]));
    chart.series.push_back({.label = flows[i]->from->name, .y = {100 * shares.back().value}});
  }
  test.attempt.result.charts.push_back(chart);
  test.findings.hold_to_limit(switching::incast_fairness, "fairness",
                              timed_figure(fairness_of(shares[0], shares[1]), "%"),
                              test.settings.limits.fairness);
}

Estimate longest_latency(const ProbeFlow& flow, Duration error) {
  Estimate longest;
  for (const auto& packet : flow.arrived)
    longest = highest(longest, flow.latency_bounds(packet, error));
  return longest;
}

// RFC 2889 §5.5: congestion on one port must cost an uncongested one nothing.
void bystanders_are_spared(SwitchFixture& test) {
  const auto& dscp = test.settings.dscp;
  auto& overload = test.ports.start(uneven_flow(test, "host1", "host3", dscp.lossy, 3));
  await_overflow(test, {&overload});
  const auto before = test.attempt.watch.budget();
  const auto first_beside = overload.sent.size();
  const auto start_bystander = [&](const char* from, const char* to,
                                   std::uint8_t its_dscp) -> ProbeFlow& {
    auto plan = uneven_flow(test, from, to, its_dscp, 0.1);
    plan.count = bystander_packets;
    return test.ports.start(plan);
  };
  auto& other_class = start_bystander("host2", "host3", dscp.lossless);
  auto& other_port = start_bystander("host1", "host2", dscp.lossy);
  test.await_sent(other_class);
  test.await_sent(other_port);
  test.finish(overload);
  if (delivered_share(overload, first_beside).value == 1)
    throw Inconclusive(
        "the queue towards host3 no longer overflowed while the bystanders were sent");

  test.expect_no_loss(switching::spares_bystanders, test.drain(other_port),
                      "the same class to another port");
  test.expect_no_loss(switching::spares_bystanders, test.drain(other_class),
                      "another class to the same port");
  if (other_class.arrived.empty()) return;
  const auto latency = longest_latency(other_class, test.timing_error("host2", "host3", before));
  test.findings.measure_aside("bystander-latency", timed_figure(latency, "s"));
}

}  // namespace

Recipes ecn_buffer_cases() {
  using namespace switching;
  return SwitchSuite::of({
      {.id = "switch/ecn/buffer-depth",
       .title = "How much of a microburst a lossy queue holds",
       .requirements = {buffer_depth},
       .script = queue_holds_a_burst,
       .needs = {.ports = {"host3"}, .features = {"bottleneck"}}},
      {.id = "switch/ecn/incast",
       .title = "Two senders to one port get like shares",
       .requirements = {incast_fairness},
       .script = incast_is_fair,
       .needs = {.ports = {"host2", "host3"}, .features = {"bottleneck"}}},
      {.id = "switch/ecn/bystanders",
       .title = "A congested queue harms no other class or port",
       .requirements = {spares_bystanders},
       .script = bystanders_are_spared,
       .needs = {.ports = {"host2", "host3"}, .features = {"bottleneck", "classes"}}},
  });
}

}  // namespace wireproof
