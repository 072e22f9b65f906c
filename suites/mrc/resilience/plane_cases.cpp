#include "suites/mrc/resilience/plane_cases.h"

#include <fmt/core.h>

#include "checkers/figures/statistics.h"
#include "engine/peers/planes/resilience_run.h"
#include "engine/peers/planes/roce_traffic.h"
#include "harness/run/runner.h"
#include "harness/spec/planes.h"

namespace wireproof {
namespace {

constexpr std::size_t restarted_spines = 4;
constexpr std::size_t incast_senders = 7;
constexpr double lossy_path_loss = 0.2;

using Faults = std::vector<TimedFault>;

/// What a case works with. Its one transfer goes from the first endpoint to the last.
struct Stage {
  CaseContext& context;
  const PlaneSettings& settings;
  std::vector<Endpoint> endpoints;
  Faults faults;

  Pairing pairing() const { return {&endpoints.front(), &endpoints.back()}; }
  /// For each plane, that transfer's paths, which must cross a spine.
  std::vector<std::vector<FabricMap::Path>> paths() const {
    const FabricMap map(context.rig.testbed);
    std::vector<std::vector<FabricMap::Path>> all;
    for (std::size_t plane = 0; plane < endpoints.front().ports.size(); ++plane) {
      all.push_back(map.paths(*endpoints.front().ports[plane], *endpoints.back().ports[plane]));
      if (all.back().front().size() < 3)
        throw Unsupported(
            "it needs the first and the last endpoint on different leaves, with spines between");
    }
    return all;
  }
};

struct PlaneCase {
  const char* id;
  const char* title;
  std::vector<Requirement> rules;
  void (*script)(Stage&);
  Faults (*faults)(const Stage&) = nullptr;
  std::size_t endpoints = 2;
};

/// The receiver's uplinks and the sender's in turn, through the planes and then the spines.
Faults uplink_flaps(const Stage& stage) {
  const auto paths = stage.paths();
  Faults faults;
  for (std::size_t i = 0; i < stage.settings.flaps; ++i) {
    const auto& of_plane = paths[i % paths.size()];
    const auto& path = of_plane[(i + i / paths.size()) % of_plane.size()];
    faults.push_back({i % 2 == 0 ? path.back().link : path[1].link});
  }
  return faults;
}

Faults spine_restarts(const Stage& stage) {
  const auto paths = stage.paths();
  Faults faults;
  for (std::size_t i = 0; i < restarted_spines * paths.size() && faults.size() < restarted_spines;
       ++i) {
    const auto& of_plane = paths[i % paths.size()];
    const auto* spine = of_plane[i / paths.size() % of_plane.size()][1].device;
    if (std::ranges::count(faults, spine, &TimedFault::device) == 0)
      faults.push_back({.device = spine});
  }
  return faults;
}

Faults port_loss(const Stage& stage) {
  const auto& ports = stage.endpoints.back().ports;
  if (ports.size() < 2) throw Unsupported("it needs endpoints with two planes");
  return {{&stage.context.rig.testbed.cable_of(*ports.back())}};
}

/// A silent failure where the switch can make one, since that is what routing is slowest to find.
Faults one_link_failure(const Stage& stage) {
  const auto* link = stage.paths().front().front().back().link;
  const auto& end = link->ends.front();
  const bool can_be_silent =
      stage.context.rig.devices.at(end.device).has("black-hole-on", end.interface);
  return {{link, nullptr, can_be_silent ? LinkFault::black_hole : LinkFault::down}};
}

void outlast_faults(Stage& stage) {
  ResilienceRun run(stage.context, stage.settings, {stage.pairing()});
  const auto goodput = run.goodput_while([&] {
    for (const auto& fault : stage.faults)
      run.suffer(fault, [&] { run.loop.sleep(stage.settings.flap_length); });
  });
  run.judge(planes::goodput, "goodput", goodput, "%", "min-fault-goodput");
  run.judge_paths();
  run.finish();
}

void lose_a_port(Stage& stage) {
  ResilienceRun run(stage.context, stage.settings, {stage.pairing()});
  const auto steady = [&] { run.loop.sleep(stage.settings.steady); };
  const auto planes_left = run.traffic.plane_count() - 1;
  Estimate degraded;
  run.suffer(stage.faults.front(), [&] {
    run.loop.sleep(stage.settings.steady / 2);
    degraded = run.goodput_while(steady, planes_left);
  });
  run.judge(planes::goodput, "goodput-of-the-planes-left", degraded, "%", "min-fault-goodput");
  run.judge(planes::goodput, "goodput-after-repair", run.goodput_while(steady), "%",
            "min-fault-goodput");
  const auto share = static_cast<double>(planes_left) / static_cast<double>(planes_left + 1);
  stage.context.result.metrics["goodput-without-the-port"] = {share * degraded.value, "%",
                                                              share * degraded.uncertainty()};
  run.judge_paths();
  run.finish();
}

void suffer_loss(Stage& stage, const std::string& limit,
                 const std::function<bool(std::size_t)>& loses, const std::string& note) {
  ResilienceRun run(stage.context, stage.settings, {stage.pairing()});
  run.traffic.loses = loses;
  run.judge(planes::goodput, "goodput",
            run.goodput_while([&] { run.loop.sleep(2 * stage.settings.steady); }), "%", limit);
  run.traffic.loses = nullptr;
  stage.context.result.notes.push_back(note);
  run.finish();
}

void one_lossy_path(Stage& stage) {
  // One value in 16, so that it is as much of the traffic whatever their number.
  const auto lossy = std::max<std::size_t>(stage.settings.entropy_values / 16, 1);
  std::bernoulli_distribution draw(lossy_path_loss);
  suffer_loss(
      stage, "min-fault-goodput",
      [&](std::size_t path) { return path < lossy && draw(stage.context.random); },
      fmt::format("The receiver discards 20% of the data on the first {} entropy values.", lossy));
}

void random_loss(Stage& stage) {
  std::bernoulli_distribution draw(stage.settings.loss);
  suffer_loss(
      stage, "min-loss-goodput", [&](std::size_t /*path*/) { return draw(stage.context.random); },
      "The receiver discards " + format_quantity(100 * stage.settings.loss, "%") + " of the data.");
}

/// The bystander's receiver is the incast's neighbour, and so on the same leaf as a rule.
void incast(Stage& stage) {
  const auto& all = stage.endpoints;
  std::vector<Pairing> pairings{{&all[incast_senders], &all[all.size() - 2]}};
  for (std::size_t i = 0; i < incast_senders; ++i) pairings.emplace_back(&all[i], &all.back());
  ResilienceRun run(stage.context, stage.settings, pairings);
  const auto start = run.traffic.mark();
  run.loop.sleep(4 * stage.settings.steady);
  const auto end = run.traffic.mark();
  std::vector<double> shares;
  Chart chart{"Goodput of each sender", "", "%", {}, true};
  for (std::size_t i = 0; i < pairings.size(); ++i) {
    const auto share = run.traffic.goodput(i, start, end).value;
    chart.series.push_back(
        {.label = pairings[i].first->name + (i == 0 ? ", the bystander" : ""), .y = {share}});
    if (i != 0) shares.push_back(share);
  }
  run.judge(planes::fair_incast, "fairness", exactly(100 * jain_index(shares)), "%",
            "min-fairness");
  run.judge(planes::fair_incast, "bystander-goodput", run.traffic.goodput(0, start, end), "%",
            "min-bystander-goodput");
  run.finish(false);
  stage.context.result.charts = {chart};
}

/// The same steps and times for both protocols. Returns the goodput through the fault and as long
/// again.
Estimate fail_one_link(const Stage& stage, const PlaneTraffic& traffic) {
  auto& loop = *stage.context.rig.loop;
  const auto length = stage.settings.steady;
  const auto start = traffic.mark();
  stage.context.progress(stage.faults.front().label());
  stage.faults.front().play(
      stage.context.faults, [&](const Change& applied) { loop.sleep_until(applied.sent + length); },
      [] {});
  loop.sleep_until(start.time + 2 * length);
  return traffic.goodput(0, start, traffic.mark());
}

void against_roce(Stage& stage) {
  auto& result = stage.context.result;
  auto& loop = *stage.context.rig.loop;
  {
    ResilienceRun run(stage.context, stage.settings, {stage.pairing()});
    result.metrics["mrc-goodput"] = metric(fail_one_link(stage, run.traffic), "%");
    run.finish(false);
    result.metrics["mrc-recovery"] =
        metric(exactly(to_seconds(run.traffic.transfers.front().log.longest_recovery())), "s");
    result.metrics["mrc-resent"] = result.metrics.extract("resent").mapped();
  }
  loop.sleep(stage.settings.quiet_time);
  RoceTraffic roce(stage.context, stage.settings, stage.pairing());
  const auto running = loop.attend(roce);
  loop.sleep(stage.settings.steady / 2);
  if (roce.mark().bytes.front() == 0)
    throw Inconclusive(
        "no RoCE packet arrived: the fabric must also route the endpoints' own addresses");
  result.metrics["roce-goodput"] = metric(fail_one_link(stage, roce), "%");
  result.metrics["roce-recovery"] = metric(exactly(to_seconds(roce.longest_recovery)), "s");
  result.metrics["roce-resent"] = metric(exactly(roce.resent), "packets");
  result.main_metrics = {"mrc-recovery", "roce-recovery", "mrc-resent",
                         "roce-resent",  "mrc-goodput",   "roce-goodput"};
  const auto& evidence = stage.context.rig.testbed.evidence;
  auto& chart = result.charts.back();
  chart.title = fmt::format("Goodput with {}, for MRC and for RoCE with ECMP ({} results)",
                            stage.faults.front().label(), evidence);
  chart.series.push_back(roce.goodput_series("RoCE with ECMP"));
  result.notes.push_back(
      fmt::format("These are {} results, of the tester's own peers. RoCE has {} queue pairs with "
                  "go-back-N, and waits for the fabric's routing. "
                  "A recovery is the longest time from a packet's first transmission to its last.",
                  evidence, roce.queue_pairs()));
}

std::vector<PlaneCase> resilience_cases() {
  using namespace planes;
  const std::vector of_faults{survives, goodput, leaves_in_time, returns_in_time,
                              few_needless_resends};
  const std::vector of_loss{survives, goodput, few_needless_resends};
  return {
      {"mrc/resilience/flaps", "A transfer outlasts uplinks that flap", of_faults, outlast_faults,
       uplink_flaps},
      {"mrc/resilience/spine-restarts", "A transfer outlasts four spines that restart in turn",
       of_faults, outlast_faults, spine_restarts},
      {"mrc/resilience/port-loss", "Without one port the other planes carry on, and with it all do",
       of_faults, lose_a_port, port_loss},
      {"mrc/resilience/lossy-path", "One lossy path costs little", of_loss, one_lossy_path},
      {"mrc/resilience/random-loss", "Random loss on every path costs little", of_loss,
       random_loss},
      {"mrc/resilience/incast",
       "Seven senders share one receiver, and spare a bystander",
       {survives, fair_incast},
       incast,
       nullptr,
       incast_senders + 3},
      {"mrc/resilience/against-roce",
       "One link failure, under MRC and under RoCE with ECMP",
       {survives},
       against_roce,
       one_link_failure}};
}

Stage set_stage(const PlaneCase& test, CaseContext& context, const PlaneSettings& settings) {
  Stage stage{context, settings, endpoints_of(context.rig.testbed, test.endpoints)};
  if (test.faults != nullptr) stage.faults = test.faults(stage);
  for (const auto& fault : stage.faults) fault.require(context.faults);
  context.result.devices = context.rig.testbed.device_names();
  return stage;
}

}  // namespace

std::vector<Case> plane_cases(const Settings& overrides) {
  const auto settings = read_plane_settings(overrides);
  const auto texts = plane_settings().overridden_by(overrides).texts();
  std::vector<Case> cases;
  for (const auto& test : resilience_cases()) {
    auto& made = cases.emplace_back(
        Case{.id = test.id, .title = test.title, .suite = test.id, .settings = texts});
    for (const auto& rule : test.rules) made.requirements.emplace_back(rule.id);
    made.rehearse = [=](CaseContext& context) {
      rehearse_faults(context, "sends MRC transfers between the tester's endpoints",
                      set_stage(test, context, settings).faults);
    };
    made.run = [=](CaseContext& context) {
      auto stage = set_stage(test, context, settings);
      repeat_while_inconclusive(context, 3, [&] { test.script(stage); });
    };
  }
  const auto rehearse_sweep = [](CaseContext& context) {
    require_sweepable(context.rig.testbed);
    context.progress("sends probes from each endpoint's ports over every link and back");
  };
  cases.push_back({.id = "mrc/sweep",
                   .title = "Every link is probed by source route",
                   .suite = "mrc/sweep",
                   .requirements = {std::string(planes::sound_links.id)},
                   .settings = texts,
                   .run = [=](CaseContext& context) { sweep_links(context, settings); },
                   .rehearse = rehearse_sweep});
  return cases;
}

}  // namespace wireproof
