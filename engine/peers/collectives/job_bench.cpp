#include "engine/peers/collectives/job_bench.h"

#include <fmt/core.h>

#include "harness/config/settings_reader.h"
#include "harness/spec/collectives.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::uint64_t largest_collective = 4ULL << 30;
constexpr double most_job_memory = 8.0 * (1 << 30);
/// The most that a packet adds to its payload, above Ethernet.
constexpr std::uint32_t rank_header_room = 96;

constexpr std::array nccl_names{"all_reduce", "all_gather", "reduce_scatter", "alltoall",
                                "broadcast"};

std::vector<std::uint64_t> read_sizes(const Node& list) {
  std::set<std::uint64_t> sizes;
  for (const auto& item : list.kind == Node::Kind::list ? list.children : std::vector{list}) {
    const auto size = *sizes.insert(item.as(parse_size)).first;
    if (size < 4 || size > largest_collective) item.refuse("a size is 4 bytes to 4GiB");
  }
  if (sizes.empty()) list.refuse("expected a list of sizes");
  return {sizes.begin(), sizes.end()};
}

RankProtocol read_rank_protocol(const Node& node) {
  const std::map<std::string, RankProtocol> names{
      {"roce", RankProtocol::roce}, {"mrc", RankProtocol::mrc}, {"portals", RankProtocol::portals}};
  if (!names.contains(node.text)) node.refuse("expected roce, mrc or portals");
  return names.at(node.text);
}

}  // namespace

Settings collective_settings() {
  return Settings::from_options({"collective-protocol=roce",
                                 "sizes=[64KiB, 1MiB, 16MiB]",
                                 "iterations=20",
                                 "warm-up=2",
                                 "ranks=16384",
                                 "collective-window=1MiB",
                                 "collective-load=100%",
                                 "collective-dscp=26",
                                 "peer-timeout=8ms",
                                 "base-rtt=200us",
                                 "payloads=true",
                                 "recovery-timeout=30s",
                                 "flap-length=500ms",
                                 "quiet-time=100ms",
                                 "nic-pmtu=4096",
                                 "line-rate=",
                                 "min-busbw=",
                                 "min-dense-busbw=",
                                 "min-shared-busbw=",
                                 "max-added-time="});
}

CollectiveSettings read_collective_settings(const Settings& overrides) {
  const SettingsReader given(collective_settings().overridden_by(overrides));
  const auto window = given.bytes("collective-window");
  if (window < 32768 || window > 8 << 20)
    given["collective-window"].refuse("must be 32KiB to 8MiB");
  CollectiveSettings read{{.protocol = read_rank_protocol(given["collective-protocol"]),
                           .window = static_cast<std::uint32_t>(window),
                           .timeout = given.time("peer-timeout", 10us, 10s).count(),
                           .base_rtt = given.time("base-rtt", 1us, 1s).count(),
                           .load = given["collective-load"].as(parse_share),
                           .dscp = given.dscp("collective-dscp"),
                           .hollow = !given["payloads"].as(parse_boolean)},
                          read_sizes(given["sizes"]),
                          given.count("iterations", 1'000'000, 1),
                          given.count("warm-up", 1000),
                          given.count("ranks", 16384, 2),
                          given.time("recovery-timeout", 1ms, 720h),
                          given.time("flap-length", 1ms, 1h),
                          given.time("quiet-time", 1ms, 10s),
                          given.count("nic-pmtu", 4096)};
  if (!is_pmtu(read.nic_pmtu)) given["nic-pmtu"].refuse("a PMTU is 256, 512, 1024, 2048 or 4096");
  if (read.job.load < 0.001) given["collective-load"].refuse("must be at least 0.1%");
  if (given.has("line-rate")) read.line_rate = given["line-rate"].as(parse_bit_rate);
  for (const auto* name : {"min-busbw", "min-dense-busbw"}) {
    if (given.has(name)) read.bandwidths[name] = given[name].as(BandwidthLimit::parse);
  }
  given.add_shares(read.limits, {"min-shared-busbw"});
  given.add_times(read.limits, {"max-added-time"});
  return read;
}

double JobTimes::percentile(double share) const {
  return iterations[std::max<std::size_t>(static_cast<std::size_t>(std::ceil(
                                              share * static_cast<double>(iterations.size()))),
                                          1) -
                    1];
}

JobTimes times_of(const JobSpec& spec, const std::vector<std::uint32_t>& group,
                  const JobReport& report, std::size_t warm_up) {
  auto ends = report.ranks.at(group.front()).ends;
  for (const auto place : group) {
    const auto& own = report.ranks.at(place).ends;
    ends.resize(std::min(ends.size(), own.size()));
    for (std::size_t i = 0; i < ends.size(); ++i) ends[i] = std::max(ends[i], own[i]);
  }
  ends.insert(ends.begin(), report.start);
  JobTimes times{
      .size = spec.true_size(group.size()),
      .factor = bus_factor(nccl_names.at(static_cast<std::size_t>(spec.collective)), group.size())
                    .value()};
  for (auto i = warm_up + 1; i < ends.size(); ++i)
    times.iterations.push_back(1e-9 * static_cast<double>(ends[i] - ends[i - 1]));
  std::ranges::sort(times.iterations);
  // Iterations that were under way together may end in one instant.
  const auto each = [&](std::int64_t time) {
    return 1e-9 * static_cast<double>(std::max<std::int64_t>(time, 1)) /
           static_cast<double>(times.iterations.size());
  };
  const auto total = ends.back() - ends.at(warm_up);
  times.mean = {each(total),
                each(std::max(total - 2 * report.clock_error - report.stalled, total / 1000)),
                each(total + 2 * report.clock_error)};
  return times;
}

double window_rate(const JobSpec& spec, const JobReport& report) {
  double round_trip = 1e-9;
  for (const auto& rank : report.ranks) {
    for (const auto& flow : rank.second.quickest) round_trip = std::max(round_trip, flow.second);
  }
  return 8.0 * spec.window / round_trip;
}

Finding report_sweep(CaseResult& result, const std::vector<JobTimes>& sweep,
                     const std::optional<BandwidthLimit>& limit, std::optional<BitRate> line_rate) {
  Chart chart{"Bandwidth against size", "B", "GB/s", {{"busbw"}, {"algbw"}}};
  for (const auto& times : sweep) {
    for (auto& series : chart.series) series.x.push_back(times.size);
    chart.series[0].y.push_back(times.busbw().value);
    chart.series[1].y.push_back(times.algbw().value);
    result.notes.push_back(fmt::format(
        "{}: {} an iteration, algbw {}, busbw {}.", format_quantity(times.size, "B"),
        format_quantity(times.mean.value, "s"), format_quantity(times.algbw().value, "GB/s"),
        format_quantity(times.busbw().value, "GB/s")));
  }
  result.charts.push_back(chart);
  const auto& largest = sweep.back();
  // What the tester lost is no part of the measurement's own error.
  const auto measured = [](const Estimate& figure, const char* unit) {
    return Metric{figure.value, unit, figure.value - figure.low};
  };
  result.metrics["size"] = {largest.size, "B"};
  result.metrics["algbw"] = measured(largest.algbw(), "GB/s");
  result.metrics["busbw"] = measured(largest.busbw(), "GB/s");
  if (line_rate)
    result.metrics["share-of-line-rate"] = {100 * 8e9 * largest.busbw().value / line_rate->bps,
                                            "%"};
  for (const auto percent : {50, 95, 99}) {
    result.metrics[fmt::format("iteration-p{}", percent)] = {
        largest.percentile(percent / 100.0), "s",
        (largest.mean.high - largest.mean.value) * static_cast<double>(largest.iterations.size())};
  }
  result.main_metrics = {"busbw", "share-of-line-rate", "iteration-p99"};
  return judge_bandwidth("busbw", largest.busbw(), limit, line_rate);
}

JobSpec JobBench::spec(Collective collective, std::uint64_t size, bool across_leaves) const {
  auto made = settings.job;
  made.collective = collective;
  made.size = size;
  made.seed = static_cast<std::uint32_t>(context.random());
  if (made.hollow &&
      (context.rig.testbed.evidence != "model" || made.protocol != RankProtocol::roce)) {
    throw Unsupported("payloads can be left out only on a model, and with RoCE");
  }
  std::map<std::string, std::uint32_t> on_leaf;
  std::multimap<std::uint32_t, std::uint32_t> order;
  for (std::uint32_t place = 0; place < ranks.size(); ++place) {
    order.emplace(across_leaves ? on_leaf[ranks[place].ports.front()->cabled_to]++ : 0, place);
    for (const auto* port : ranks[place].ports) {
      while (made.pmtu + rank_header_room > port->mtu) made.pmtu /= 2;
      if (made.hollow && port->vlan)
        throw Unsupported("payloads cannot be left out on a port with a VLAN");
    }
  }
  auto& group = made.groups.emplace_back();
  for (const auto& entry : order) group.push_back(entry.second);
  group.resize(std::min<std::size_t>(group.size(), settings.most_ranks));
  const auto copies =
      static_cast<double>(group.size()) * (collective == Collective::all_to_all ? 4 : 1);
  if (copies * 4 * made.shape(group.size()).elements > most_job_memory &&
      !context.rig.communicator) {
    throw Unsupported(
        "its buffers need more than 8 GiB: use fewer ranks or smaller sizes, or on a model "
        "payloads=false");
  }
  return made;
}

BitRate JobBench::line_rate(RankProtocol protocol) const {
  const auto& ports = ranks.front().ports;
  if (settings.line_rate) return *settings.line_rate;
  const auto speed = ports.front()->speed ? *ports.front()->speed
                                          : context.rig.line_rate(context.rig.testbed.ports.at(0));
  return {speed.bps * static_cast<double>(protocol == RankProtocol::mrc ? ports.size() : 1)};
}

void JobBench::account(const JobReport& report) {
  lost_ += report.lost;
  for (const auto& [place, outcome] : report.ranks) {
    verified_ += outcome.ends.size();
    if (outcome.wrong != 0 && wrong_.empty())
      wrong_ = fmt::format("{} had {} wrong elements, though every checksum was right",
                           ranks[place].name, outcome.wrong);
  }
}

JobReport JobBench::finish(Job& job) {
  auto report = job.finish();
  account(report);
  context.rig.loop->sleep(settings.quiet_time / 10);
  return report;
}

void JobBench::await(Job& job, std::uint64_t iterations) {
  if (!job.await(iterations, settings.recovery_timeout)) require_end(finish(job), UINT64_MAX);
}

void JobBench::require_end(const JobReport& report, std::uint64_t iterations) {
  const auto last = std::ranges::min_element(report.ranks, {}, [](const auto& entry) {
    return std::pair(entry.second.failure.empty(), entry.second.ends.size());
  });
  if (last->second.failure.empty() && last->second.ends.size() >= iterations) return;
  if (verified_ == 0 || (last->second.ends.empty() && verified_ < report.ranks.size())) {
    throw Inconclusive("not one iteration ended: check the cabling, routes and MTU of the testbed");
  }
  const auto& [place, outcome] = *last;
  add({std::string(collectives::finishes.id), Verdict::fail, "that every rank gets to its end",
       fmt::format("{} stopped after {} iterations: {}", ranks[place].name, outcome.ends.size(),
                   outcome.failure.empty()
                       ? "nothing moved for " + format_duration(settings.recovery_timeout)
                       : outcome.failure)});
  throw JobDied();
}

JobReport JobBench::run(JobSpec spec) {
  spec.iterations = settings.warm_up + settings.iterations;
  Job job(context, spec);
  await(job, spec.iterations);
  return finish(job);
}

void JobBench::add(Finding finding) {
  if (lost_ != 0 && finding.verdict == Verdict::fail)
    finding.leave_undecided(fmt::format("the tester's ports lost {} frames", lost_));
  context.result.add(finding);
}

void JobBench::judge(const Requirement& rule, const std::string& name, const Estimate& figure,
                     const char* unit, const std::string& limit) {
  add(judge_limit(rule, name, figure, unit, settings.limits, limit));
  context.result.measure(name, metric(figure, unit));
}

void JobBench::conclude_results() {
  context.result.add({std::string(collectives::right_results.id),
                      wrong_.empty() ? Verdict::pass : Verdict::fail, "no wrong element",
                      wrong_.empty() ? fmt::format("so it was in {} results", verified_) : wrong_});
}

void JobBench::conclude_after(const std::function<void()>& jobs) {
  bool died = false;
  try {
    jobs();
  } catch (const JobDied&) {
    died = true;
  } catch (const std::runtime_error&) {
    if (!wrong_.empty()) conclude_results();
    throw;
  }
  conclude_results();
  if (!died)
    context.result.add({std::string(collectives::finishes.id), Verdict::pass,
                        "that every rank gets to its end", "so they did"});
}

}  // namespace wireproof
