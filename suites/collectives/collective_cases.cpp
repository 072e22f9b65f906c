// The tester's ports play the ranks of a job. Every case also judges the job's results and whether
// it ends, which the fixture does.

#include <fmt/format.h>

#include <algorithm>

#include "engine/peers/collectives/size_sweep.h"
#include "harness/spec/collectives.h"
#include "suites/collectives/collectives.h"

namespace wireproof {
namespace {

using RankOrder = JobFixture::RankOrder;

constexpr int draws_to_cross_a_link = 8;
/// A flow of a ring is taken to keep at least this share of its pace.
constexpr double least_share_of_pace = 0.25;
/// While source ports are tried out, a rank sends at most this many packets a second.
constexpr double search_packet_rate = 800;
constexpr int iterations_after_repair = 3;
/// The figure for hashed ECMP is the mean over this many draws of the source ports.
constexpr int hash_draws = 3;

template <Collective collective>
void sweep_of(JobFixture& test) {
  sweep_sizes(test, collective);
}

void share_the_fabric(JobFixture& test) {
  auto both = test.spec(Collective::all_reduce, test.settings.sizes.back());
  const auto all = both.groups[0];
  if (all.size() < 4) throw Unsupported("it needs four ranks");
  both.groups.assign(2, {});
  for (std::size_t i = 0; i < all.size() / 2 * 2; ++i) both.groups[i % 2].push_back(all[i]);
  const auto together = test.run(both);
  for (std::size_t job = 0; job < both.groups.size(); ++job) {
    auto one = both;
    one.groups = {both.groups[job]};
    const auto alone = test.times(one, test.run(one)).busbw();
    const auto shared = test.times(both, together, job).busbw();
    const auto name = fmt::format("job{}", job + 1);
    test.findings.measure_aside(name + "-alone", alone);
    test.findings.hold_to_limit(collectives::shares_fabric, name + "-kept",
                                percentage_figure(shared, alone), test.settings.min_shared_busbw);
  }
}

Fault uplink_flap(const Testbed& testbed) { return Fault::on_link(testbed.link("uplink")); }
Fault spine_restart(const Testbed& testbed) { return Fault::restart_of(testbed.device("spine")); }

/// Draws source ports until the counters show the ring on the fault's target, and returns the seed
/// for them. The ring runs at `load` meanwhile.
std::uint32_t seed_across(JobFixture& test, JobSpec spec, double load, FaultPlayer& player,
                          const Fault& fault) {
  spec.load = load;
  for (int draw = 0; draw < draws_to_cross_a_link; ++draw) {
    Job job(test.attempt, spec);
    const auto is_used = player.is_used(fault);
    test.finish(job, spec);
    // Without counters, only a lost packet can show later that the ring crossed it.
    if (is_used != false) return spec.seed;
    spec.seed = static_cast<std::uint32_t>(test.attempt.random());
  }
  throw Inconclusive("no flow of the job crossed what " + fault.label() + " would hit");
}

/// Returns how much longer the job's iterations took in all than as many usual ones.
Figure added_time(const JobTimes& disturbed, const JobTimes& usual) {
  const auto added = [&](double mean, double usual_mean) {
    return std::max(mean - usual_mean, 0.0) * static_cast<double>(disturbed.iterations());
  };
  const auto with_fault = disturbed.mean().estimate;
  const auto without = usual.mean().estimate;
  return timed_figure({.value = added(with_fault.value, without.value),
                       .low = added(with_fault.low, without.high),
                       .high = added(with_fault.high, without.low)},
                      "s");
}

void outlast_fault(JobFixture& test) {
  const auto& settings = test.settings;
  const auto fault = test.needs.fault(test.attempt.rig.testbed);
  const auto middle_size = settings.sizes[settings.sizes.size() / 2];
  auto spec = test.spec(Collective::all_reduce, middle_size, RankOrder::across_leaves);
  auto usual = test.times(spec, test.run(spec));

  // The counters need only a few packets, so a slow ring will do to find one that crosses.
  const auto packets_per_second = test.line_rate(spec.protocol).bps / (8.0 * spec.pmtu);
  const auto search_load = std::min(spec.load, search_packet_rate / packets_per_second);
  auto& player = test.fault_player(1 / (least_share_of_pace * search_load * packets_per_second));
  const auto seed = seed_across(test, spec, search_load, player, fault);
  if (seed != spec.seed) {
    spec.seed = seed;
    usual = test.times(spec, test.run(spec));
  }

  Job job(test.attempt, spec);
  test.await(job, spec, settings.warm_up + 1);
  test.attempt.progress(fault.label());
  job.collect_flaws();
  const TesterShare tester(test.attempt);
  const auto resent_before = job.progress().resent;
  const auto is_hitless = [&] { return job.progress().resent == resent_before; };
  const auto played = player.play(fault, settings.flap_length, {.is_hitless = is_hitless});
  test.await(job, spec, job.progress().iterations + iterations_after_repair);
  const bool has_resent = !is_hitless();
  const auto disturbed = test.times(spec, test.finish(job, spec));
  if (has_resent && !tester.may_have_caused_timeouts()) test.note_hit(played);

  test.findings.hold_to_limit(collectives::added_time, "added-time", added_time(disturbed, usual),
                              settings.max_added_time);
  test.findings.measure_aside("longest-iteration", disturbed.percentile(1));
  test.findings.measure_aside("usual-iteration", usual.mean());
}

/// Returns the configuration by which each leaf picks its uplink by the low bits of the source
/// port.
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
    pieces.push_back({.feature = "structured-paths",
                      .kind = "structured",
                      .device = leaf,
                      .text = "Have the lowest bits of the UDP source port pick among " + links +
                              ", in that order, for the ranks on other leaves",
                      .variables = {{"destination", "default"}, {"links", links}}});
  }
  return pieces;
}

/// One way to put a ring's flows on the paths of a fabric.
struct Placement {
  const char* name;
  const char* label;
  RankProtocol protocol = RankProtocol::roce;
  bool is_pinned = false;
  int draws = 1;
};

/// Measures busbw as a percentage of the line rate, and adds it to the case's chart.
Estimate measure_placement(JobFixture& test, const Placement& placement) {
  Estimate mean;
  for (int draw = 0; draw < placement.draws; ++draw) {
    auto spec =
        test.spec(Collective::all_reduce, test.settings.sizes.back(), RankOrder::across_leaves);
    spec.protocol = placement.protocol;
    spec.pinned = placement.is_pinned;
    spec.hollow = spec.hollow && spec.protocol == RankProtocol::roce;
    const auto times = test.times(spec, test.run(spec));
    const auto share = times.share_of(test.line_rate(spec.protocol)).estimate;
    mean.value += share.value / placement.draws;
    mean.low += share.low / placement.draws;
    mean.high += share.high / placement.draws;
  }
  test.findings.measure(placement.name, certain_figure(mean, "%"));
  test.attempt.result.charts.back().series.push_back({.label = placement.label, .y = {mean.value}});
  return mean;
}

void compare_placements(JobFixture& test) {
  auto& attempt = test.attempt;
  const auto pieces = pinning(attempt.rig.testbed);
  // An earlier attempt may have left the paths pinned.
  attempt.faults.undo_all();
  attempt.result.charts.push_back(
      {.title = "busbw of a ring that crosses the spines at every step (" +
                attempt.rig.testbed.evidence + " results)",
       .y_unit = "%",
       .bars = true});
  const auto hashed = measure_placement(
      test, {.name = "hashed", .label = "RoCE, hashed ECMP", .draws = hash_draws});
  auto best = measure_placement(
      test, {.name = "sprayed", .label = "MRC, sprayed", .protocol = RankProtocol::mrc});
  try {
    for (const auto& piece : pieces) attempt.faults.require(piece);
    for (const auto& piece : pieces) attempt.faults.configure(piece);
    const Placement pinned{.name = "pinned", .label = "RoCE, pinned paths", .is_pinned = true};
    best = highest(best, measure_placement(test, pinned));
  } catch (const Unsupported& lack) {
    attempt.note(std::string("Pinned paths were left out: ") + lack.what() + ".");
  }
  const auto cost = [](double kept, double whole) { return 100 * std::max(1 - kept / whole, 0.0); };
  const Estimate of_collisions{.value = cost(hashed.value, best.value),
                               .low = cost(hashed.high, best.low),
                               .high = cost(hashed.low, best.high)};
  test.findings.measure("cost-of-collisions", certain_figure(of_collisions, "%"));
}

}  // namespace

Recipes collective_cases() {
  const std::vector of_sweep{collectives::right_results, collectives::finishes,
                             collectives::bus_bandwidth};
  const std::vector of_fault{collectives::right_results, collectives::finishes,
                             collectives::added_time};
  return Suite<JobFixture>::of({
      {.id = "collectives/all-gather",
       .title = "All-gather at each size",
       .requirements = of_sweep,
       .script = sweep_of<Collective::all_gather>},
      {.id = "collectives/reduce-scatter",
       .title = "Reduce-scatter at each size",
       .requirements = of_sweep,
       .script = sweep_of<Collective::reduce_scatter>},
      {.id = "collectives/all-to-all",
       .title = "All-to-all at each size",
       .requirements = of_sweep,
       .script = sweep_of<Collective::all_to_all>},
      {.id = "collectives/broadcast",
       .title = "Broadcast at each size",
       .requirements = of_sweep,
       .script = sweep_of<Collective::broadcast>},
      {.id = "collectives/two-jobs",
       .title = "Two jobs share the fabric",
       .requirements = {collectives::right_results, collectives::finishes,
                        collectives::shares_fabric},
       .script = share_the_fabric},
      {.id = "collectives/flap",
       .title = "The time that an uplink's flap adds to a job",
       .requirements = of_fault,
       .script = outlast_fault,
       .needs = {.fault = uplink_flap}},
      {.id = "collectives/restart",
       .title = "The time that a spine's restart adds to a job",
       .requirements = of_fault,
       .script = outlast_fault,
       .needs = {.fault = spine_restart}},
      {.id = "collectives/placement",
       .title = "Hashed ECMP, pinned paths and MRC spraying, side by side",
       .requirements = {collectives::right_results, collectives::finishes},
       .script = compare_placements,
       .needs = {.configuration = pinning}},
  });
}

}  // namespace wireproof
