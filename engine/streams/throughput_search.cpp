#include "engine/streams/throughput_search.h"

#include <fmt/core.h>

#include "checkers/streams/citations.h"
#include "checkers/streams/delivery.h"
#include "checkers/streams/performance.h"
#include "engine/streams/traffic.h"
#include "engine/streams/trial.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// Keeps one finding for each requirement: the first with the highest verdict.
void keep_worst(CaseResult& result, const Finding& finding) {
  const auto kept = std::ranges::find(result.findings, finding.requirement, &Finding::requirement);
  if (kept == result.findings.end()) return result.add(finding);
  if (finding.verdict > kept->verdict) *kept = finding;
  result.verdict = std::max(result.verdict, finding.verdict);
}

/// The search at one frame size. Loads are shares of the streams' own rates.
class SizeSearch {
 public:
  SizeSearch(const Scenario& scenario, CaseContext& context, std::vector<BoundStream> streams)
      : scenario_(scenario), context_(context), streams_(std::move(streams)) {}

  void run(const Search& search) {
    const auto needed = load_for(search.min_throughput);
    try_load(1);
    // The limit itself is tried, so that it never falls between two trials.
    if (needed && clean_ < *needed && *needed < 1) try_load(*needed);
    while (ceiling_ - clean_ > search.resolution) try_load((clean_ + ceiling_) / 2);
    report(needed);
  }

 private:
  std::optional<double> load_for(const std::optional<Rate>& rate) const {
    if (!rate) return std::nullopt;
    double load = 0;
    for (const auto& [from, to, line_rate, plan] : streams_) {
      load = std::max(load, rate->packets_per_second(line_rate, plan.format.frame_size()) /
                                plan.packets_per_second);
    }
    return std::abs(load - 1) < 1e-9 ? 1 : load;
  }

  double bits_at(double load) const {
    const auto rate = [](const BoundStream& stream) { return stream.plan.rate().bps; };
    return load * rate(std::ranges::min(streams_, {}, rate));
  }
  std::size_t frame_size() const { return streams_.front().plan.format.frame_size(); }

  TrafficRecord send(double load) {
    context_.progress(
        fmt::format("{}-byte frames at {}", frame_size(), format_quantity(bits_at(load), "b/s")));
    auto streams = streams_;
    for (auto& stream : streams) stream.plan.packets_per_second *= load;
    Traffic traffic(context_, streams, {scenario_.delay_threshold, scenario_.phases()});
    context_.rig.loop->sleep(scenario_.duration);
    return traffic.finish();
  }

  void try_load(double load) {
    for (unsigned attempt = 0; attempt < scenario_.attempts; ++attempt) {
      auto traffic = send(load);
      judge_other_rules(traffic);
      Evidence unused;
      loss_ = judge_loss(traffic, {1}, 0, unused);
      loss_.frames.clear();
      if (loss_.verdict == Verdict::pass) {
        keep_worst(context_.result, loss_);
        return credit(load, std::move(traffic));
      }
      if (loss_.verdict == Verdict::fail) {
        ceiling_ = lossy_ = load;
        lossy_traffic_ = std::move(traffic);
        return;
      }
    }
    ceiling_ = load;
    tester_limit_ = loss_.observed;
  }

  /// Nothing was lost. But a short trial can fit in a buffer, and a sender can be a little slow,
  /// so only the rate that was delivered is proved.
  void credit(double load, TrafficRecord traffic) {
    Estimate share{1, 1, 1};
    for (const auto& stream : traffic.streams) {
      const auto rate = delivered_rate(stream, {1});
      const auto rounding =
          0.0005 + 2 * stream.plan.burst / static_cast<double>(stream.counts({1}).sent);
      const auto needed = stream.plan.rate().bps * (1 - std::min(rounding, 0.5));
      share.low = std::min(share.low, rate.low / needed);
      share.high = std::min(share.high, rate.high / needed);
    }
    clean_ = std::max(clean_, load * share.low);
    if (share.low == 1) return;
    ceiling_ = load;
    if (share.high == 1) {
      tester_limit_ = "it did not keep to " + format_quantity(bits_at(load), "b/s");
    } else {
      lossy_ = load;
      lossy_traffic_ = std::move(traffic);
    }
  }

  void judge_other_rules(const TrafficRecord& traffic) const {
    auto evidence = context_.evidence;
    for (const auto& finding : judge_handling(traffic, {1}, scenario_.limits, evidence)) {
      const auto& kept = context_.result.findings;
      const bool is_news = std::ranges::none_of(kept, [&](const Finding& earlier) {
        return earlier.requirement == finding.requirement && earlier.verdict == Verdict::fail;
      });
      if (finding.verdict == Verdict::inconclusive || !is_news) continue;
      if (finding.verdict == Verdict::fail) context_.evidence = evidence;
      keep_worst(context_.result, finding);
    }
  }

  std::vector<std::size_t> cite_lowest_loss() const {
    if (!lossy_traffic_) return {};
    const auto lost = [](const StreamRecord& stream) { return stream.counts({1}).lost; };
    return cite_loss(context_.evidence,
                     *std::ranges::max_element(lossy_traffic_->streams, {}, lost), {1});
  }

  Finding judge(std::optional<double> needed, const Metric& throughput) const {
    Finding finding{std::string(fabric::throughput.id), Verdict::skip, no_limit};
    finding.observed = fmt::format("{}{} for each stream, with {}-byte frames",
                                   clean_ == 1 || tester_bound() ? "at least " : "",
                                   throughput.text(), frame_size());
    if (needed) finding.expected = "no loss at " + format_quantity(bits_at(*needed), "b/s");
    if (needed && clean_ >= *needed) {
      finding.verdict = Verdict::pass;
    } else if (needed && lossy_ <= *needed) {
      finding.verdict = Verdict::fail;
      finding.frames = cite_lowest_loss();
    } else if (needed > 1) {
      finding.leave_undecided("the limit is above the rate offered");
    } else if (tester_bound()) {
      finding.leave_undecided("the tester set the bound: " + tester_limit_);
    } else if (needed) {
      finding.leave_undecided(limit_within_uncertainty);
    }
    return finding;
  }

  bool tester_bound() const { return clean_ < 1 && ceiling_ < lossy_; }

  void report(std::optional<double> needed) {
    auto& result = context_.result;
    const Estimate bits{bits_at(clean_), bits_at(clean_),
                        bits_at(tester_bound() ? clean_ : std::min(lossy_, 1.0))};
    const auto throughput = metric(bits, "b/s");
    result.main_metrics.push_back(fmt::format("throughput-{}", frame_size()));
    result.metrics[result.main_metrics.back()] = throughput;
    result.add(judge(needed, throughput));
    if (tester_bound()) {
      result.notes.push_back(fmt::format(
          "With {}-byte frames the tester set the bound, so the throughput may be higher: {}.",
          frame_size(), tester_limit_));
    }
    if (clean_ == 0) {  // even the lowest load lost packets
      if (loss_.verdict == Verdict::fail) loss_.frames = cite_lowest_loss();
      keep_worst(result, loss_);
    }
  }

  const Scenario& scenario_;
  CaseContext& context_;
  std::vector<BoundStream> streams_;
  double clean_ = 0;         ///< the highest load that lost nothing
  double lossy_ = INFINITY;  ///< the lowest that the device did not carry
  double ceiling_ = 1;       ///< the lowest that was not clean, whoever was to blame
  Finding loss_;             ///< of the last trial
  std::string tester_limit_;
  std::optional<TrafficRecord> lossy_traffic_;
};

std::vector<StreamSpec> with_frame_size(std::vector<StreamSpec> streams, std::size_t size) {
  for (auto& stream : streams) stream.frame_size = size;
  return streams;
}

}  // namespace

void run_search(const Scenario& scenario, const Search& search, CaseContext& context) {
  for (const auto size : search.frame_sizes) {
    require_ports(with_frame_size(scenario.streams, size), context.rig.testbed);
  }
  for (const auto size : search.frame_sizes) {
    const auto streams = bind_streams(with_frame_size(scenario.streams, size), context.rig);
    if (size == search.frame_sizes.front()) note_method(scenario, streams, context.result);
    SizeSearch(scenario, context, streams).run(search);
  }
}

}  // namespace wireproof
