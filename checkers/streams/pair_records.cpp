#include "checkers/streams/pair_records.h"

#include "checkers/streams/header_rules.h"
#include "checkers/streams/performance.h"
#include "checkers/streams/reach.h"
#include "harness/spec/fabric.h"

namespace wireproof {
namespace {

/// Returns the requirements against which some stream of the pair shows something.
std::set<std::string_view> symptoms_of(const PortPair& pair, const TrafficRecord& traffic,
                                       const Phases& steady, const std::vector<Limits>& limits,
                                       const std::set<std::string>& needlessly_marked) {
  std::set<std::string_view> ids;
  if (is_dead(pair)) ids.insert(fabric::every_pair.id);
  for (const auto* stream : pair.streams) {
    const auto counts = stream->counts(steady);
    const auto& own = limits.at(stream - traffic.streams.data());
    const auto exceeds = [&](std::uint64_t packets, double share) {
      return static_cast<double>(packets) > share * static_cast<double>(counts.sent);
    };
    if (exceeds(counts.lost, own.max_loss)) ids.insert(fabric::no_loss.id);
    if (exceeds(counts.reordered, own.max_reordered)) ids.insert(fabric::in_order.id);
    if (own.max_latency && exceeds_latency(traffic, *stream, steady, *own.max_latency))
      ids.insert(fabric::latency.id);
    if (own.min_bandwidth &&
        judge_stream_bandwidth(traffic, *stream, steady, *own.min_bandwidth).verdict ==
            Verdict::fail)
      ids.insert(fabric::bandwidth.id);
    if (counts.duplicated != 0) ids.insert(fabric::no_duplicates.id);
    if (stream->counts(stream->judged_phases()).corrupted != 0)
      ids.insert(fabric::no_corruption.id);
    if (stream->stray_count() != 0) ids.insert(fabric::no_strays.id);
    if (needlessly_marked.contains(pair.to) && !stream->received.first_marked.empty())
      ids.insert(fabric::keeps_ecn.id);
    for (const auto& rule : header_rules()) {
      if (rule.breaches(*stream) != 0) ids.insert(rule.requirement.id);
    }
  }
  return ids;
}

Metrics figures_of(const PortPair& pair, const TrafficRecord& traffic, const Phases& steady) {
  const auto counts = pair.counts(steady);
  if (counts.sent == 0) return {};
  Estimate bandwidth;
  std::optional<Estimate> latency;
  for (const auto* stream : pair.streams) {
    const auto rate = delivered_rate(*stream, steady);
    bandwidth = {bandwidth.value + rate.value, bandwidth.low + rate.low,
                 bandwidth.high + rate.high};
    if (stream->received.latency_at_most.count() == 0) continue;
    latency =
        highest(latency.value_or(Estimate()), latency_quantile(traffic, *stream, steady, 0.99));
  }
  Metrics figures{{"sent", {static_cast<double>(counts.sent), "packets"}},
                  {"lost", {static_cast<double>(counts.lost), "packets"}},
                  {"bandwidth", metric(bandwidth, "b/s")}};
  if (latency) figures["latency-p99"] = metric(*latency, "s");
  return figures;
}

/// Returns whether the tester's port or a flaw of the stream can explain all of a pair's loss.
bool is_loss_excused(const PortPair& pair, const TrafficRecord& traffic, const Phases& steady) {
  const auto unexcused = [&](const StreamRecord& stream) {
    return stream.excuse.empty() ? stream.counts(steady).lost : 0;
  };
  return pair.sum(unexcused) <= traffic.drops_of(pair.to);
}

}  // namespace

std::vector<PairRecord> record_pairs(const TrafficRecord& traffic, const Phases& steady,
                                     const std::vector<Limits>& limits,
                                     const std::vector<Finding>& findings) {
  const auto needlessly_marked = ports_marked_without_cause(traffic, steady);
  std::vector<PairRecord> records;
  for (const auto& pair : pairs_of(traffic)) {
    PairRecord record{.from = pair.from,
                      .to = pair.to,
                      .verdict = traffic.doubt.empty() ? Verdict::pass : Verdict::inconclusive,
                      .metrics = figures_of(pair, traffic, steady)};
    const auto symptoms = symptoms_of(pair, traffic, steady, limits, needlessly_marked);
    for (const auto& finding : findings) {
      if (finding.verdict <= Verdict::pass || !symptoms.contains(finding.requirement)) continue;
      const bool is_excused =
          finding.requirement == fabric::no_loss.id && is_loss_excused(pair, traffic, steady);
      const auto verdict = is_excused ? Verdict::inconclusive : finding.verdict;
      record.verdict = std::max(record.verdict, verdict);
      if (verdict == Verdict::fail && std::ranges::count(record.broken, finding.requirement) == 0)
        record.broken.push_back(finding.requirement);
    }
    records.push_back(std::move(record));
  }
  return records;
}

}  // namespace wireproof
