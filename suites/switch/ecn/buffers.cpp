#include <fmt/format.h>

#include <algorithm>

#include "checkers/figures/statistics.h"
#include "engine/probes/congestion.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr std::size_t header_bytes = 160;
constexpr std::size_t incast_packets = 2000;

Estimate in_bytes(const Estimate& packets, const BenchFlow& flow) {
  const auto size = static_cast<double>(flow.frame_size);
  // A switch may or may not keep the FCS.
  return {packets.value * size, std::max(packets.low, 0.0) * (size - fcs_size),
          flow.lost() != 0 ? packets.high * size : INFINITY};
}

BenchFlow& overflow(SwitchTrial& t, FlowPlan plan) {
  plan.kept_bytes = header_bytes;
  return t.drain(t.flood(plan, &BenchFlow::shows_loss));
}

void queue_holds_a_burst(SwitchTrial& t) {
  const auto& flow = overflow(t, t.flow("host1", "host3", t.settings.dscp.lossy));
  const auto depth = in_bytes(peak_backlog(flow, t.timing_error("host1", "host3")), flow);
  t.note(fmt::format("The burst was of {}-byte frames, one each {}.", flow.frame_size,
                     format_duration(flow.interval)));
  t.hold_to_limit(switching::buffer_depth, "buffer-depth", depth, "B", "min-buffer");
}

void headroom_takes_the_rest(SwitchTrial& t) {
  provoke_pause(t);
  const auto start = t.loop.now();
  const auto& flow = overflow(t, t.flow("host1", "host3", t.settings.dscp.lossless));
  const auto episodes = pause_episodes(t.bench.pauses(t.port("host1"), start),
                                       t.settings.dscp.priority, t.speed("host1"), 0s);
  if (episodes.empty()) throw Inconclusive("the second flood drew no pause");
  const auto error = t.timing_error("host1", "host3");
  const auto peak = peak_backlog(flow, error);
  const auto paused = backlog_at(flow, episodes.front().from,
                                 error + t.bench.pauses(t.port("host1"), start).front()->slack);
  const Estimate packets{peak.value - paused.value, peak.low - paused.high, peak.high - paused.low};
  t.measure("pause-threshold", in_bytes(paused, flow), "B", false);
  t.hold_to_limit(switching::headroom, "headroom", in_bytes(packets, flow), "B", "min-headroom");
}

FlowPlan uneven_flow(const SwitchTrial& t, const std::string& from, const std::string& to,
                     std::uint8_t dscp, double load) {
  auto plan = t.flow(from, to, dscp);
  plan.rate = t.settings.times_bottleneck(load);
  plan.uneven = true;
  plan.kept_bytes = header_bytes;
  return plan;
}

/// Waits until a flow that overloads the bottleneck loses packets.
void await_overflow(SwitchTrial& t, const BenchFlow& flow) {
  const auto is_spent = [&] {
    return static_cast<double>(flow.sent.size() * flow.frame_size) > t.settings.max_burst;
  };
  t.await(flow, [&] { return flow.shows_loss() || is_spent(); });
  if (!flow.shows_loss())
    throw Inconclusive("the queue towards host3 did not overflow within max-burst");
}

void incast_is_fair(SwitchTrial& t) {
  std::vector<BenchFlow*> flows;
  for (const auto* from : {"host1", "host2"})
    flows.push_back(&t.bench.start(uneven_flow(t, from, "host3", t.settings.dscp.lossy, 1.5)));
  await_overflow(t, *flows[1]);
  const std::array first{flows[0]->sent.size(), flows[1]->sent.size()};
  t.await(*flows[0], [&] { return flows[0]->sent.size() >= first[0] + 3 * incast_packets; });
  for (auto* flow : flows) flow->stop();
  std::vector<Estimate> shares;
  Chart chart{"Delivered share of each sender", "", "%", {}, true};
  for (std::size_t i = 0; i < flows.size(); ++i) {
    const auto delivered = t.drain(*flows[i]).delivered();
    const auto count = std::count(delivered.begin() + static_cast<std::ptrdiff_t>(first[i]),
                                  delivered.end(), true);
    shares.push_back(share_of(count, delivered.size() - first[i], verdict_confidence));
    chart.series.push_back({.label = flows[i]->from->name, .y = {100 * shares.back().value}});
  }
  const auto& [less, more] =
      std::minmax(shares[0], shares[1], [](auto& a, auto& b) { return a.value < b.value; });
  const Estimate fairness{100 * jain_index({less.value, more.value}),
                          100 * jain_index({less.low, more.high}),
                          less.high >= more.low ? 100 : 100 * jain_index({less.high, more.low})};
  t.context.result.charts.push_back(chart);
  t.hold_to_limit(switching::incast_fairness, "fairness", fairness, "%", "min-fairness");
}

void bystanders_are_spared(SwitchTrial& t) {
  const auto& dscp = t.settings.dscp;
  auto& overload = t.bench.start(uneven_flow(t, "host1", "host3", dscp.lossy, 3));
  await_overflow(t, overload);
  auto other_class = uneven_flow(t, "host2", "host3", dscp.lossless, 0.1);
  auto other_port = uneven_flow(t, "host1", "host2", dscp.lossy, 0.1);
  other_class.count = other_port.count = 200;
  auto& beside = t.bench.start(other_class);
  t.require_no_loss(switching::spares_bystanders, t.send(other_port),
                    "the same class to another port");
  t.require_no_loss(switching::spares_bystanders, t.drain(beside),
                    "another class to the same port");
  t.finish(overload);
  Duration longest{};
  for (const auto& packet : beside.arrived) longest = std::max(longest, beside.latency(packet));
  const auto [latency, error] =
      std::pair(to_seconds(longest), to_seconds(t.timing_error("host2", "host3")));
  t.measure("bystander-latency", {latency, latency - error, latency + error}, "s", false);
}

}  // namespace

SwitchCases buffer_cases() {
  using namespace switching;
  return {{"switch/ecn/buffer-depth",
           "How much of a microburst a lossy queue holds",
           {buffer_depth},
           {"host3"},
           {"bottleneck"},
           queue_holds_a_burst},
          {"switch/ecn/incast",
           "Two senders to one port get like shares",
           {incast_fairness},
           {"host2", "host3"},
           {"bottleneck"},
           incast_is_fair},
          {"switch/ecn/bystanders",
           "A congested queue harms no other class or port",
           {spares_bystanders},
           {"host2", "host3"},
           {"bottleneck", "classes"},
           bystanders_are_spared},
          {"switch/pfc/headroom",
           "How much a port takes in after it has sent a pause",
           {headroom},
           {"host3"},
           {"bottleneck", "classes", "pfc"},
           headroom_takes_the_rest}};
}

}  // namespace wireproof
