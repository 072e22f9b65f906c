// A job shows only which flow is slow. Lone transfers then show which links each path has, by the
// switches' counters, and which of those paths are slow by themselves.
#include <fmt/format.h>

#include "engine/peers/collectives/job_bench.h"

namespace wireproof {
namespace {

constexpr int tries_for_a_slow_path = 6;
constexpr int most_link_probes = 48;
constexpr std::uint32_t probe_window = 128 << 10;
/// A path is slow below this share of the line rate, and another is fast at this multiple of it.
constexpr double slow_share = 0.85;
constexpr double fast_multiple = 1.1;

using LinkCounts = std::map<std::string, std::uint64_t>;  ///< by a link's name and direction

LinkCounts count_on_links(Rig& rig) {
  std::map<std::string, std::vector<std::string>> asked;
  std::vector<std::tuple<LinkEnd, std::string, std::string>>
      counted;  // an end, the link, and who is at its other end
  for (const auto& link : rig.testbed.links)
    counted.emplace_back(link.ends[0], "the link " + link.name,
                         link.ends.size() == 2 ? link.ends[1].device : "its far end");
  for (const auto& port : rig.testbed.ports_of_all_hosts())
    counted.emplace_back(LinkEnd{port.cabled_to, port.interface}, "the cable of " + port.name,
                         port.name);
  std::erase_if(counted, [&](const auto& entry) {
    const auto& end = std::get<0>(entry);
    return end.interface.empty() || !rig.devices.at(end.device).has("link-counters");
  });
  Duration age{};
  for (const auto& [end, name, far] : counted) {
    asked[end.device].push_back(end.interface);
    age = std::max(age, rig.devices.at(end.device).config().counter_age);
  }
  rig.loop->sleep(age);
  std::map<std::string, Device::Counters> read;
  for (const auto& [device, interfaces] : asked)
    read[device] = rig.devices.at(device).link_counters(interfaces);
  LinkCounts counts;
  for (const auto& [end, name, far] : counted) {
    auto& counters = read[end.device][end.interface];
    counts[fmt::format("{}, towards {}", name, far)] = counters["tx-packets"];
    counts[fmt::format("{}, towards {}", name, end.device)] = counters["rx-packets"];
  }
  return counts;
}

class LinkProber {
 public:
  struct Probe {
    double share = 0;  ///< of the line rate
    std::set<std::string> links;
  };

  LinkProber(JobBench& bench, JobSpec spec)
      : bench_(bench), spec_(std::move(spec)), counts_(count_on_links(bench.context.rig)) {
    spec_.protocol = RankProtocol::roce;
    spec_.collective = Collective::broadcast;
    spec_.window = std::max(spec_.window, probe_window);
    spec_.size = 2 * spec_.window;
    spec_.iterations = 3;
  }

  bool sees_links() const { return !counts_.empty(); }

  /// The first is on the path that the job's own flow had.
  Probe probe(std::uint32_t from, std::uint32_t to) {
    spec_.groups = {{from, to}};
    Job job(bench_.context, spec_);
    bench_.await(job, spec_.iterations);
    const auto times = times_of(spec_, spec_.groups[0], bench_.finish(job), 1);
    ++spec_.seed;
    Probe found{8e9 * times.busbw().high / bench_.line_rate(RankProtocol::roce).bps / spec_.load};
    const auto before = std::exchange(counts_, count_on_links(bench_.context.rig));
    // The acknowledgements, which go the other way, are at most a quarter as many.
    const auto packets = spec_.iterations * spec_.size / spec_.pmtu;
    for (const auto& [link, count] : counts_) {
      if (count > before.at(link) + packets * 3 / 4) found.links.insert(link);
    }
    return found;
  }

 private:
  JobBench& bench_;
  JobSpec spec_;
  LinkCounts counts_;
};

std::string find_slow_link(JobBench& bench, const JobSpec& spec, std::uint32_t from,
                           std::uint32_t to) {
  LinkProber prober(bench, spec);
  if (!prober.sees_links()) return "No link can be named, since no switch gives its counters.";
  auto slow = prober.probe(from, to);
  for (int i = 1; i < tries_for_a_slow_path && slow.share >= slow_share; ++i)
    slow = prober.probe(from, to);
  if (slow.share >= slow_share)
    return "No path that was probed between them is slow by itself, so flows share links or wait "
           "for each other.";
  const auto& group = spec.groups.front();
  auto suspects = slow.links;
  bool any_is_fast = false;
  for (int i = 0; i < (group.size() > 2 ? most_link_probes : tries_for_a_slow_path) &&
                  (suspects.size() > 1 || !any_is_fast);
       ++i) {
    const auto other = group[bench.context.random() % group.size()];
    const auto probe = other == from || other == to ? prober.probe(from, to)
                       : i % 2 == 0                 ? prober.probe(from, other)
                                                    : prober.probe(other, to);
    const bool is_fast = probe.share > fast_multiple * slow.share;
    any_is_fast = any_is_fast || is_fast;
    std::erase_if(suspects,
                  [&](const std::string& link) { return probe.links.contains(link) == is_fast; });
    if (suspects.empty()) break;
  }
  const auto rate = format_quantity(100 * slow.share, "%");
  if (!any_is_fast || suspects.empty())
    return "Several paths carry only about " + rate +
           " of the line rate, so no one link is to blame.";
  return fmt::format("The slowest link is {}: alone, a flow across it gets {} of the line rate.",
                     fmt::join(suspects, ", or "), rate);
}

}  // namespace

void name_the_slowest(JobBench& bench, const JobSpec& spec, const JobReport& report, bool probes) {
  std::vector<std::tuple<double, std::uint32_t, std::uint32_t>> flows;
  for (const auto& [place, outcome] : report.ranks) {
    for (const auto& [peer, time] : outcome.transit) flows.emplace_back(time, place, peer);
  }
  if (flows.empty()) return;
  std::ranges::sort(flows);
  const auto [time, from, to] = flows.back();
  auto note =
      fmt::format("The slowest rank is {}: its messages to {} take {}, where the median is {}.",
                  bench.ranks[from].name, bench.ranks[to].name, format_quantity(time, "s"),
                  format_quantity(std::get<0>(flows[(flows.size() - 1) / 2]), "s"));
  if (probes) note += " " + find_slow_link(bench, spec, from, to);
  if (probes) bench.context.progress(note);
  bench.context.result.notes.push_back(note);
}

}  // namespace wireproof
