#include <fmt/core.h>

#include "engine/core/old_port_group.h"
#include "engine/dialogue/nic_site.h"
#include "engine/peers/collectives/job_bench.h"
#include "harness/spec/collectives.h"

namespace wireproof {
namespace {

/// Where tester ports are cabled to the NICs, it stands in for their switch.
class Hub final : public Task {
 public:
  Hub(CaseContext& context, const std::vector<const DeviceConfig*>& nics) {
    for (const auto& port : context.rig.testbed.ports) {
      if (std::ranges::count(nics, port.cabled_to, &DeviceConfig::name) != 0)
        ports_.emplace_back(context, std::vector{&port}, false);
    }
  }

  bool is_in_the_path() const { return !ports_.empty(); }

  Time poll() override {
    bool busy = false;
    for (auto& from : ports_) {
      busy = from.read([&](std::size_t /*plane*/, const RxFrame& frame) {
        pass(from, frame.bytes);
      }) || busy;
      busy = from.flush() != from.all_planes() || busy;
    }
    return busy ? Time::min() : never;
  }

 private:
  void pass(const OldPortGroup& from, Bytes frame) {
    const auto link = decode_ethernet(frame);
    if (!link || link->type == EtherType::mac_control) return;
    stations_[link->header.source] = &from;
    const auto known = stations_.find(link->header.destination);
    for (auto& to : ports_) {
      if (&to != &from && (known == stations_.end() || known->second == &to))
        to.send(0, {frame.begin(), frame.end()});
    }
  }

  std::deque<OldPortGroup> ports_;
  std::map<Mac, const OldPortGroup*> stations_;
};

class NicJob {
 public:
  NicJob(Rig& rig, const std::vector<const DeviceConfig*>& nics, const JobSpec& spec)
      : rig_(rig), nics_(nics), spec_(spec) {}

  JobReport run(Duration patience) {
    std::vector<RankPlan> plans;
    for (std::uint32_t rank = 0; rank < nics_.size(); ++rank) {
      auto& plan = plans.emplace_back(plan_rank(spec_.shape(nics_.size()), rank));
      plan.iterations = spec_.iterations;
      for (const auto peer : peers_in(plan))
        handles_[{rank, peer}] = owned_.create(host(rank), {.memory = plan.memory()});
    }
    std::vector<std::vector<RankLink>> links(nics_.size());
    for (const auto& [ends, handle] : handles_) {
      const auto [rank, peer] = ends;
      const auto& remote = handles_.at({peer, rank});
      host(rank).connect({handle.number, remote.number, address(rank), address(peer)},
                         {.pmtu = spec_.pmtu,
                          .timeout = 18,
                          .retry_count = 7,
                          .rnr_timer = 14,
                          .traffic_class = spec_.dscp * 4U});
      links[rank].push_back({peer, handle.number, remote});
    }
    for (std::uint32_t rank = 0; rank < nics_.size(); ++rank)
      host(rank).start_rank(plans[rank], links[rank], patience);
    JobReport report;
    for (std::uint32_t rank = 0; rank < nics_.size(); ++rank)
      report.ranks[rank] = host(rank).await_rank();
    return report;
  }

 private:
  Nic& host(std::uint32_t rank) const { return *rig_.nics.at(nics_[rank]->name); }
  std::string address(std::uint32_t rank) const {
    const auto version = nics_[0]->nic.value().ip.begin()->first;
    const auto& own = nics_[rank]->nic.value().ip;
    if (!own.contains(version)) throw Unsupported("the NICs share no IP version");
    return own.at(version).text();
  }

  Rig& rig_;
  const std::vector<const DeviceConfig*>& nics_;
  const JobSpec& spec_;
  OwnedQueuePairs owned_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, QpHandle> handles_;
};

/// Each host has a clock of its own, so times are counted from the end of its first iteration.
void align_clocks(JobReport& report) {
  for (auto& [rank, outcome] : report.ranks) {
    const auto first = outcome.ends.front();
    for (auto& end : outcome.ends) end -= first;
  }
}

void sweep_nics(JobBench& bench, Collective collective) {
  auto& context = bench.context;
  const auto& settings = bench.settings;
  std::vector<const DeviceConfig*> nics;
  auto spec = settings.job;
  spec.groups.emplace_back();
  for (const auto& device : context.rig.testbed.devices) {
    if (!device.nic || device.nic->mrc || nics.size() == settings.most_ranks) continue;
    spec.groups[0].push_back(static_cast<std::uint32_t>(nics.size()));
    nics.push_back(&device);
    bench.ranks.push_back({device.name});
    context.result.devices.push_back(device.name);
  }
  if (nics.size() < 2 || spec.hollow) throw Unsupported("it needs two RoCE NICs with agents");
  Hub hub(context, nics);
  const auto running = context.rig.loop->attend(hub);
  const auto warm_up = std::max(settings.warm_up, 1U);
  spec.collective = collective;
  spec.iterations = warm_up + settings.iterations;
  spec.pmtu = settings.nic_pmtu;
  std::vector<JobTimes> sweep;
  double allowed = 0;
  for (const auto size : settings.sizes) {
    spec.size = size;
    auto report = NicJob(context.rig, nics, spec).run(settings.recovery_timeout);
    bench.account(report);
    bench.require_end(report, spec.iterations);
    align_clocks(report);
    allowed = window_rate(spec, report);
    sweep.push_back(times_of(spec, spec.groups[0], report, warm_up));
    if (size == settings.sizes.back()) name_the_slowest(bench, spec, report, false);
  }
  auto finding = report_sweep(
      context.result, sweep,
      settings.bandwidth(collective == Collective::all_to_all ? "min-dense-busbw" : "min-busbw"),
      settings.line_rate);
  if (hub.is_in_the_path() && finding.verdict == Verdict::fail)
    finding.leave_undecided("the tester passed every frame between the NICs");
  if (finding.verdict == Verdict::fail && 8e9 * sweep.back().busbw().value > 0.8 * allowed)
    finding.leave_undecided("collective-window is too small for the round trip");
  bench.add(finding);
}

}  // namespace

void sweep_between_nics(CaseContext& context, const CollectiveSettings& settings,
                        Collective collective) {
  JobBench bench(context, settings);
  bench.conclude_after([&] { sweep_nics(bench, collective); });
}

}  // namespace wireproof
