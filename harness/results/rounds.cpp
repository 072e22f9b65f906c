#include "harness/results/rounds.h"

#include <algorithm>

namespace wireproof {
namespace {

bool is_news(const std::vector<Finding>& kept, const Finding& finding) {
  return std::ranges::none_of(kept, [&](const Finding& old) {
    return old.requirement == finding.requirement && old.verdict >= finding.verdict;
  });
}

void merge_metric(Metric& kept, const Metric& next) {
  kept.least = std::min(kept.lowest(), next.value);
  kept.most = std::max(kept.highest(), next.value);
  ++kept.samples;
  kept.value += (next.value - kept.value) / static_cast<double>(kept.samples);
  kept.uncertainty += (next.uncertainty - kept.uncertainty) / static_cast<double>(kept.samples);
}

bool is_undecided(const CaseResult& result) {
  return result.verdict == Verdict::inconclusive || result.verdict == Verdict::error;
}

/// What a spoiled round measured is left out.
Metrics merged_metrics(const CaseResult& kept, const CaseResult& round) {
  if (is_undecided(round)) return kept.metrics;
  if (kept.rounds.size() == 1 && is_undecided(kept)) return round.metrics;
  auto metrics = kept.metrics;
  for (const auto& [name, figure] : round.metrics) {
    const auto [place, is_new] = metrics.emplace(name, figure);
    if (!is_new) merge_metric(place->second, figure);
  }
  return metrics;
}

}  // namespace

bool brings_news(const CaseResult& kept, const CaseResult& round) {
  return round.verdict > kept.verdict ||
         std::ranges::any_of(round.findings,
                             [&](const Finding& found) { return is_news(kept.findings, found); });
}

void merge_round(CaseResult& kept, CaseResult round) {
  if (kept.rounds.empty()) kept.rounds[std::string(name(kept.verdict))] = 1;
  round.metrics = merged_metrics(kept, round);
  round.rounds = kept.rounds;
  ++round.rounds[std::string(name(round.verdict))];
  round.duration += kept.duration;
  if (round.verdict > kept.verdict) {
    std::swap(kept, round);
  } else {
    kept.metrics = round.metrics;
    kept.rounds = round.rounds;
    kept.duration = round.duration;
  }
  if (round.concluded > kept.concluded) kept.conclude(round.concluded, round.reason);
  const auto before = kept.findings;
  for (auto& finding : round.findings) {
    if (!is_news(before, finding)) continue;
    std::erase_if(kept.findings, [&](const Finding& old) {
      return old.requirement == finding.requirement && old.verdict <= Verdict::pass;
    });
    if (finding.evidence_file.empty()) finding.evidence_file = round.evidence_file;
    kept.add(finding);
  }
}

}  // namespace wireproof
