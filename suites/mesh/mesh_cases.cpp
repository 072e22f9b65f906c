#include <fmt/core.h>

#include "engine/core/timed_fault.h"
#include "engine/peers/collectives/job_bench.h"
#include "harness/config/topology.h"
#include "harness/spec/collectives.h"

namespace wireproof {
namespace {

constexpr std::size_t detoured_links = 4;

/// Each link by its first end alone, since the other is what is in question.
std::vector<LinkConfig> mesh_links(CaseContext& context) {
  const auto& testbed = context.rig.testbed;
  if (!testbed.topology || testbed.topology->kind != "mesh")
    throw Unsupported("it needs a 'topology' of the kind mesh");
  auto links = testbed.links;
  for (auto& link : links) {
    if (link.ends.size() != 2) throw Unsupported("the link " + link.name + " has no 'b'");
    link.ends.pop_back();
    context.faults.require(LinkFault::down, link);
  }
  context.result.devices = testbed.device_names();
  return links;
}

/// A cable is where it is declared to be if its far end loses the carrier with the near one.
void trace_cables(CaseContext& context) {
  auto& rig = context.rig;
  const auto links = mesh_links(context);
  auto faults = cabling_differences(rig.testbed);
  for (std::size_t i = 0; i < links.size(); ++i) {
    const auto& far = rig.testbed.links[i].ends[1];
    auto& device = rig.devices.at(far.device);
    const auto is_up = [&] { return device.link_up(far.interface); };
    if (!rig.loop->ask_until([&] { return is_up() == true; }, device.config().link_timeout,
                             100ms)) {
      throw Inconclusive(
          fmt::format("{} {} does not say that it is up", far.device, far.interface));
    }
    context.faults.apply(LinkFault::down, links[i]);
    if (!rig.loop->ask_until([&] { return is_up() == false; }, device.config().link_timeout,
                             100ms)) {
      faults.push_back(fmt::format("{} {} is not cabled to {} {}", links[i].ends[0].device,
                                   links[i].ends[0].interface, far.device, far.interface));
    }
    context.faults.undo(LinkFault::down, links[i]);
  }
  const auto& rule = collectives::mesh_cabling;
  for (const auto& fault : faults)
    context.result.add({std::string(rule.id), Verdict::fail, std::string(rule.text), fault});
  if (faults.empty())
    context.result.add({std::string(rule.id), Verdict::pass, std::string(rule.text),
                        fmt::format("so it is on {} links", links.size())});
}

void take_detours(CaseContext& context, const CollectiveSettings& settings) {
  auto links = mesh_links(context);
  std::ranges::shuffle(links, context.random);
  links.resize(std::min(links.size(), detoured_links));
  JobBench bench(context, settings);
  bench.ranks = ranks_of(context.rig.testbed);
  auto spec = bench.spec(Collective::all_to_all, 0);
  spec.iterations = 1;
  const auto all_meet = [&] {
    Job job(context, spec);
    const bool ended = job.await(1, settings.recovery_timeout);
    bench.finish(job);
    return ended;
  };
  if (!all_meet())
    throw Inconclusive(
        "not every pair is reachable before any fault: check the cabling and routes");
  const auto& rule = collectives::mesh_detour;
  for (const auto& link : links) {
    context.faults.apply(LinkFault::down, link);
    const bool met = all_meet();
    context.faults.undo(LinkFault::down, link);
    bench.add(
        {std::string(rule.id), met ? Verdict::pass : breach_of(rule), std::string(rule.text),
         fmt::format("with {} down, an all-to-all {}", link.name, met ? "ended" : "did not end")});
  }
  bench.conclude_results();
}

void rehearse_mesh(CaseContext& context) {
  const auto links = mesh_links(context);
  std::vector<TimedFault> faults;
  faults.reserve(links.size());
  for (const auto& link : links) faults.push_back({&link});
  rehearse_faults(context, "may take each of these links down in turn", faults);
}

}  // namespace

std::vector<Case> mesh_cases(const Settings& overrides) {
  const auto settings = read_collective_settings(overrides);
  return {{"mesh/cabling",
           "Every cable of a full mesh is where it belongs",
           "mesh/cabling",
           {std::string(collectives::mesh_cabling.id)},
           {},
           "",
           trace_cables,
           rehearse_mesh},
          {"mesh/detour",
           "With one link of a full mesh down, every pair stays reachable",
           "mesh/detour",
           {std::string(collectives::mesh_detour.id), std::string(collectives::right_results.id)},
           collective_settings().overridden_by(overrides).texts(),
           "",
           [=](CaseContext& context) { take_detours(context, settings); },
           rehearse_mesh}};
}

}  // namespace wireproof
