// Each link is probed over a route that is known to be sound up to it, so what goes wrong is that
// link's.

#include <fmt/core.h>

#include "engine/peers/planes/loop_prober.h"
#include "harness/spec/planes.h"
#include "suites/mrc/resilience/plane_cases.h"

namespace wireproof {
namespace {

constexpr std::size_t most_named_links = 50;
constexpr std::uint32_t confirmation_factor = 4;

/// A loop whose last step is the link under test.
struct Trial {
  std::string name;
  ProbeLoop loop;
  const DeviceConfig* far_end = nullptr;
};

class Sweep {
 public:
  Sweep(CaseContext& context, const PlaneSettings& settings,
        const std::vector<const PortConfig*>& ports)
      : context_(context),
        settings_(settings),
        map_(context.rig.testbed),
        prober_(context, settings, ports) {
    for (const auto* port : ports) {
      const auto* leaf = map_.device(port->cabled_to);
      trials_.push_back({fmt::format("the cable of {} to {}", port->name, leaf->name),
                         {port, {leaf->usid.value()}},
                         leaf});
    }
  }

  void run() {
    while (!trials_.empty()) {
      probe_trials();
      plan_next_trials();
    }
    auto& result = context_.result;
    result.metrics["links"] = metric(exactly(probed_), "links");
    result.metrics["bad-links"] = metric(exactly(bad_), "links");
    result.main_metrics = {"links"};
    if (reached_.empty())
      throw Inconclusive("no probe came back from any leaf: check the uSIDs and their routes");
    for (const auto& finding : findings_) result.add(finding);
    if (findings_.empty())
      result.add({std::string(planes::sound_links.id), Verdict::pass, expected,
                  fmt::format("so it was on {} links", probed_)});
    const auto& links = context_.rig.testbed.links;
    const auto missed = std::ranges::find_if(links, [&](const LinkConfig& link) {
      return link.ends.size() == 2 && !tried_.contains(&link);
    });
    if (missed != links.end())
      result.conclude(Verdict::inconclusive,
                      "no sound route leads to some links, such as " + missed->name);
  }

 private:
  static constexpr const char* expected = "every probe back, and intact";

  void reach(const Trial& trial) { reached_[trial.far_end].push_back(trial.loop); }

  void probe_trials() {
    std::vector<ProbeLoop> loops;
    for (const auto& trial : trials_) loops.push_back(trial.loop);
    const auto tallies = prober_.probe(loops, settings_.probes_per_link);
    probed_ += trials_.size();
    // A suspect is probed again, beside the route up to it.
    std::vector<const Trial*> suspects;
    std::vector<const LoopTally*> first_tries;
    loops.clear();
    for (std::size_t i = 0; i < trials_.size(); ++i) {
      if (tallies[i].clean()) reach(trials_[i]);
      if (tallies[i].clean()) continue;
      suspects.push_back(&trials_[i]);
      first_tries.push_back(&tallies[i]);
      loops.insert(loops.end(), 2, trials_[i].loop);
      if (loops.back().switches.size() > 1) loops.back().switches.pop_back();
    }
    const auto again = prober_.probe(loops, confirmation_factor * settings_.probes_per_link);
    for (std::size_t i = 0; i < suspects.size(); ++i) {
      const bool route_is_sound =
          suspects[i]->loop.switches.size() == 1 || again[2 * i + 1].clean();
      if (again[2 * i].clean()) reach(*suspects[i]);
      again[2 * i].clean() ? blame(*suspects[i], *first_tries[i], Verdict::warn)
                           : blame(*suspects[i], again[2 * i],
                                   route_is_sound ? Verdict::fail : Verdict::inconclusive);
    }
  }

  void blame(const Trial& trial, const LoopTally& tally, Verdict verdict) {
    if (++bad_ > most_named_links) return;
    const auto lost = tally.sent - std::min(tally.sent, tally.intact + tally.damaged);
    Finding finding{std::string(planes::sound_links.id), verdict, expected,
                    fmt::format("{} dropped {} and corrupted {} of {} probes", trial.name, lost,
                                tally.damaged, tally.sent)};
    finding.frames.push_back(context_.evidence.add(prober_.sample(trial.loop)));
    for (const auto& frame : tally.frames) finding.frames.push_back(context_.evidence.add(frame));
    if (verdict == Verdict::warn) finding.observed += ", and none when it was probed again";
    if (verdict == Verdict::inconclusive)
      finding.leave_undecided("the route up to it lost probes too");
    findings_.push_back(finding);
  }

  /// The links at the switches that have been reached, shared out over the routes to each.
  void plan_next_trials() {
    trials_.clear();
    for (const auto& device : context_.rig.testbed.devices) {
      const auto routes = reached_.find(&device);
      std::size_t turn = 0;
      for (const auto& hop :
           routes != reached_.end() ? map_.neighbours(&device) : std::vector<FabricMap::Hop>()) {
        if (!tried_.insert(hop.link).second) continue;
        auto loop = routes->second[turn++ % routes->second.size()];
        loop.switches.push_back(hop.device->usid.value());
        trials_.push_back({"the link " + hop.link->name, loop, hop.device});
      }
    }
  }

  CaseContext& context_;
  const PlaneSettings& settings_;
  FabricMap map_;
  LoopProber prober_;
  std::vector<Trial> trials_;
  std::map<const DeviceConfig*, std::vector<ProbeLoop>> reached_;
  std::set<const LinkConfig*> tried_;
  std::vector<Finding> findings_;
  std::size_t probed_ = 0;
  std::size_t bad_ = 0;
};

}  // namespace

void require_sweepable(const Testbed& testbed) {
  endpoints_of(testbed, 1);
  if (!has_usids(testbed))
    throw Unsupported("it needs a 'usid' on every switch, and on every endpoint's port with IPv6");
  std::set<std::pair<std::string, std::string>> joined;
  for (const auto& link : testbed.links) {
    if (link.ends.size() != 2 ||
        joined.insert(std::minmax(link.ends[0].device, link.ends[1].device)).second)
      continue;
    throw Unsupported("a source route of uN SIDs cannot tell the link " + link.name +
                      " from the one beside it");
  }
}

void sweep_links(CaseContext& context, const PlaneSettings& settings) {
  const auto& testbed = context.rig.testbed;
  require_sweepable(testbed);
  std::vector<const PortConfig*> ports;
  for (const auto& endpoint : endpoints_of(testbed, 1))
    ports.insert(ports.end(), endpoint.ports.begin(), endpoint.ports.end());
  context.result.devices = testbed.device_names();
  Sweep(context, settings, ports).run();
}

}  // namespace wireproof
