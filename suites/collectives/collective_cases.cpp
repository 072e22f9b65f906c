#include <fmt/format.h>

#include "engine/core/timed_fault.h"
#include "engine/peers/collectives/job_bench.h"
#include "harness/run/runner.h"
#include "harness/spec/collectives.h"

namespace wireproof {
namespace {

/// Below this share of the line rate, a ring is held up by something that is worth finding.
constexpr double unhindered_share = 0.85;
constexpr int draws_to_cross_a_link = 8;
constexpr int hash_draws = 3;

void sweep_sizes(JobBench& bench, Collective collective, Algorithm algorithm) {
  const auto& settings = bench.settings;
  auto spec = bench.spec(collective, settings.sizes.back());
  spec.algorithm = algorithm;
  std::vector<JobTimes> sweep;
  JobReport report;
  for (const auto size : settings.sizes) {
    spec.size = size;
    report = bench.run(spec);
    sweep.push_back(times_of(spec, spec.groups[0], report, settings.warm_up));
  }
  const bool is_dense = algorithm != Algorithm::ring || collective == Collective::all_to_all;
  const auto line_rate = bench.line_rate(spec.protocol);
  auto finding =
      report_sweep(bench.context.result, sweep,
                   settings.bandwidth(is_dense ? "min-dense-busbw" : "min-busbw"), line_rate);
  // In a dense collective, even the quickest message waits behind the tester's own.
  const bool window_limits =
      window_rate(spec, report) * (is_dense ? 8 : 1) < spec.load * line_rate.bps;
  if (finding.verdict == Verdict::fail && window_limits)
    finding.leave_undecided("collective-window is too small for the round trip");
  if (finding.verdict == Verdict::fail &&
      8e9 * sweep.back().busbw().high > unhindered_share * spec.load * line_rate.bps &&
      spec.load < 1) {
    finding.leave_undecided("collective-load holds the ranks back");
  }
  if (finding.verdict == Verdict::fail && settings.warm_up == 0 &&
      collective == Collective::broadcast) {
    finding.leave_undecided("with no warm-up, the time to fill the chain counts");
  }
  bench.add(finding);
  bench.context.result.metrics["ranks"] = metric(exactly(spec.groups[0].size()), "ranks");
  if (report.clock_error != 0)
    bench.context.result.notes.push_back("The hosts' clocks are matched to within " +
                                         format_duration(Duration(report.clock_error)) + ".");
  const bool is_hindered =
      !is_dense && 8e9 * sweep.back().busbw().high < unhindered_share * spec.load * line_rate.bps;
  name_the_slowest(bench, spec, report,
                   (is_hindered && !window_limits) || finding.verdict == Verdict::fail);
}

template <Collective collective, Algorithm algorithm = Algorithm::ring>
void sweep_of(JobBench& bench) {
  sweep_sizes(bench, collective, algorithm);
}

void share_the_fabric(JobBench& bench) {
  auto spec = bench.spec(Collective::all_reduce, bench.settings.sizes.back());
  const auto all = spec.groups[0];
  if (all.size() < 4) throw Unsupported("it needs four ranks");
  std::vector<std::vector<std::uint32_t>> jobs(2);
  for (std::size_t i = 0; i < all.size() / 2 * 2; ++i) jobs[i % 2].push_back(all[i]);
  const auto busbw = [&](const JobReport& report, std::size_t job) {
    return times_of(spec, jobs[job], report, bench.settings.warm_up).busbw();
  };
  spec.groups = jobs;
  const auto together = bench.run(spec);
  for (std::size_t job = 0; job < 2; ++job) {
    spec.groups = {jobs[job]};
    const auto alone = busbw(bench.run(spec), job);
    const auto shared = busbw(together, job);
    const auto name = fmt::format("job{}", job + 1);
    bench.context.result.metrics[name + "-alone"] = metric(alone, "GB/s");
    bench.judge(collectives::shares_fabric, name + "-kept",
                {100 * shared.value / alone.value, 100 * shared.low / alone.high,
                 100 * shared.high / alone.low},
                "%", "min-shared-busbw");
  }
}

TimedFault flap_of(const Testbed& testbed) { return {&testbed.link("uplink")}; }
TimedFault restart_of(const Testbed& testbed) { return {.device = &testbed.device("spine")}; }

/// With source ports under which the job uses what the fault will hit.
JobSpec spec_across(JobBench& bench, const TimedFault& fault) {
  const auto& sizes = bench.settings.sizes;
  for (int draw = 0; draw < draws_to_cross_a_link; ++draw) {
    auto spec = bench.spec(Collective::all_reduce, sizes[sizes.size() / 2], true);
    const auto before = fault.packets_across(bench.context.rig);
    const auto frames = bench.run(spec).frames;
    const auto after = fault.packets_across(bench.context.rig);
    if (!before || !after || *after > *before + frames / spec.groups[0].size() / 16) return spec;
  }
  throw Inconclusive("no flow of the job crossed what " + fault.label() + " would hit");
}

template <TimedFault (*fault_of)(const Testbed&)>
void outlast_fault(JobBench& bench) {
  auto& context = bench.context;
  const auto fault = fault_of(context.rig.testbed);
  fault.require(context.faults);
  const auto spec = spec_across(bench, fault);
  const auto warm_up = bench.settings.warm_up;
  const auto steady = times_of(spec, spec.groups[0], bench.run(spec), warm_up).mean;
  Job job(context, spec);
  bench.await(job, warm_up + 1);
  context.progress(fault.label());
  fault.play(
      context.faults, [&](const Change&) { context.rig.loop->sleep(bench.settings.flap_length); },
      [] {});
  bench.await(job, job.iterations_done() + 3);
  const auto times = times_of(spec, spec.groups[0], bench.finish(job), warm_up);
  const auto added = [&](double mean, double usual) {
    return std::max(mean - usual, 0.0) * static_cast<double>(times.iterations.size());
  };
  bench.judge(collectives::added_time, "added-time",
              {added(times.mean.value, steady.value), added(times.mean.low, steady.high),
               added(times.mean.high, steady.value)},
              "s", "max-added-time");
  context.result.metrics["longest-iteration"] = {times.percentile(1), "s"};
  context.result.metrics["usual-iteration"] = {steady.value, "s"};
}

/// Each leaf picks its uplink by the low bits of the source port.
std::vector<Configuration> pinning(const Testbed& testbed) {
  std::map<std::string, std::vector<std::string>> uplinks;
  for (const auto& rank : ranks_of(testbed)) uplinks[rank.ports.front()->cabled_to];
  for (const auto& link : testbed.links) {
    const auto is_on_leaf = [&](const LinkEnd& end) { return uplinks.contains(end.device); };
    if (std::ranges::count_if(link.ends, is_on_leaf) == 2)
      throw Unsupported("it needs leaves and spines, and " + link.name + " joins two leaves");
    for (const auto& end : link.ends) {
      if (uplinks.contains(end.device)) uplinks[end.device].push_back(end.interface);
    }
  }
  std::vector<Configuration> pieces;
  for (const auto& [leaf, interfaces] : uplinks) {
    if (interfaces.size() < 2 || uplinks.size() < 2)
      throw Unsupported("it needs ranks on two leaves, each with several declared uplinks");
    const auto links = fmt::format("{}", fmt::join(interfaces, " "));
    pieces.push_back({"structured-paths",
                      "structured",
                      leaf,
                      "",
                      "Have the lowest bits of the UDP source port pick among " + links +
                          ", in that order, for the ranks on other leaves",
                      {{"destination", "default"}, {"links", links}}});
  }
  return pieces;
}

void compare_placements(JobBench& bench) {
  auto& context = bench.context;
  const auto pieces = pinning(context.rig.testbed);
  auto& chart = context.result.charts.emplace_back(
      Chart{"busbw of a ring that crosses the spines at every step (" +
                context.rig.testbed.evidence + " results)",
            "",
            "%",
            {},
            true});
  const auto measure = [&](const char* name, const char* label, RankProtocol protocol,
                           bool pinned) {
    const int draws = protocol == RankProtocol::roce && !pinned ? hash_draws : 1;
    double share = 0;
    for (int draw = 0; draw < draws; ++draw) {
      auto spec = bench.spec(Collective::all_reduce, bench.settings.sizes.back(), true);
      spec.protocol = protocol;
      spec.pinned = pinned;
      spec.hollow = spec.hollow && protocol == RankProtocol::roce;
      share +=
          100 * 8e9 *
          times_of(spec, spec.groups[0], bench.run(spec), bench.settings.warm_up).busbw().value /
          bench.line_rate(protocol).bps / draws;
    }
    context.result.measure(name, {share, "%"});
    chart.series.push_back({.label = label, .y = {share}});
    return share;
  };
  const auto hashed = measure("hashed", "RoCE, hashed ECMP", RankProtocol::roce, false);
  auto best = measure("sprayed", "MRC, sprayed", RankProtocol::mrc, false);
  try {
    for (const auto& piece : pieces) context.faults.require(piece);
    for (const auto& piece : pieces) context.faults.configure(piece);
    best = std::max(best, measure("pinned", "RoCE, pinned paths", RankProtocol::roce, true));
  } catch (const Unsupported& lack) {
    context.result.notes.push_back(std::string("Pinned paths were left out: ") + lack.what() + ".");
  }
  context.result.measure("cost-of-collisions", {100 * std::max(1 - hashed / best, 0.0), "%"});
}

struct CollectiveCase {
  const char* name;
  const char* title;
  const Requirement* rule;  ///< beside those on results and ends
  void (*script)(JobBench&);
  TimedFault (*fault)(const Testbed&) = nullptr;
};

using enum Collective;
const auto* const busbw_rule = &collectives::bus_bandwidth;

const auto tester_cases = std::to_array<CollectiveCase>({
    {"all-reduce/ring", "Ring all-reduce at each size", busbw_rule, sweep_of<all_reduce>},
    {"all-reduce/tree", "Tree all-reduce at each size", busbw_rule,
     sweep_of<all_reduce, Algorithm::tree>},
    {"all-reduce/halving-doubling", "Halving and doubling all-reduce at each size", busbw_rule,
     sweep_of<all_reduce, Algorithm::halving_doubling>},
    {"all-gather", "All-gather at each size", busbw_rule, sweep_of<all_gather>},
    {"reduce-scatter", "Reduce-scatter at each size", busbw_rule, sweep_of<reduce_scatter>},
    {"all-to-all", "All-to-all at each size", busbw_rule, sweep_of<all_to_all>},
    {"broadcast", "Broadcast at each size", busbw_rule, sweep_of<broadcast>},
    {"two-jobs", "Two jobs share the fabric", &collectives::shares_fabric, share_the_fabric},
    {"flap", "The time that an uplink's flap adds to a job", &collectives::added_time,
     outlast_fault<flap_of>, flap_of},
    {"restart", "The time that a spine's restart adds to a job", &collectives::added_time,
     outlast_fault<restart_of>, restart_of},
    {"placement", "Hashed ECMP, pinned paths and MRC spraying, side by side", nullptr,
     compare_placements},
});

Case collective_case(const std::string& name, const std::string& title, const Requirement* rule,
                     const Settings& overrides) {
  Case made{"collectives/" + name,
            title,
            "collectives/" + name,
            {std::string(collectives::right_results.id), std::string(collectives::finishes.id)},
            collective_settings().overridden_by(overrides).texts()};
  if (rule != nullptr) made.requirements.emplace_back(rule->id);
  return made;
}

void play_case(const CollectiveCase& test, const CollectiveSettings& settings,
               CaseContext& context) {
  JobBench bench(context, settings);
  bench.ranks = ranks_of(context.rig.testbed);
  context.result.devices = context.rig.testbed.device_names();
  bench.conclude_after([&] { test.script(bench); });
}

}  // namespace

std::vector<Case> collective_cases(const Settings& overrides) {
  const auto settings = read_collective_settings(overrides);
  std::vector<Case> cases;
  for (const auto& test : tester_cases) {
    auto& made = cases.emplace_back(collective_case(test.name, test.title, test.rule, overrides));
    made.run = [&test, settings](CaseContext& context) {
      repeat_while_inconclusive(context, 2, [&] { play_case(test, settings, context); });
    };
    if (test.script == compare_placements) made.configuration = pinning;
    made.rehearse = [&test](CaseContext& context) {
      rehearse_faults(context, "runs collectives among the tester's ports",
                      test.fault != nullptr ? std::vector{test.fault(context.rig.testbed)}
                                            : std::vector<TimedFault>());
      if (test.script != compare_placements) return;
      for (const auto& piece : pinning(context.rig.testbed)) {
        context.faults.require(piece);
        context.faults.configure(piece);
      }
    };
  }
  for (const auto& [name, kind] : {std::pair{"all-reduce", all_reduce},
                                   {"all-gather", all_gather},
                                   {"reduce-scatter", reduce_scatter},
                                   {"all-to-all", all_to_all},
                                   {"broadcast", broadcast}}) {
    auto& made = cases.emplace_back(collective_case(
        std::string("nics/") + name, std::string("Between NICs, ") + name + " at each size",
        busbw_rule, overrides));
    made.run = [settings, collective = kind](CaseContext& context) {
      sweep_between_nics(context, settings, collective);
    };
  }
  return cases;
}

}  // namespace wireproof
