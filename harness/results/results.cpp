#include "harness/results/results.h"

#include <algorithm>

#include <cmath>

#include "harness/base/units.h"
#include "harness/results/case_outcome.h"

namespace wireproof {

namespace {

/// Rounded up, so that it never claims too much.
double two_digits(double value) {
  const auto step = std::pow(10, std::floor(std::log10(value)) - 1);
  return std::isfinite(value) ? std::ceil(value / step - 1e-9) * step : value;
}

Verdict verdict_after_waivers(const CaseResult& result) {
  if (std::ranges::all_of(result.findings, &std::string::empty, &Finding::waiver))
    return result.verdict;
  auto highest = std::max(result.concluded, Verdict::warn);
  for (const auto& finding : result.findings) {
    if (finding.waiver.empty()) highest = std::max(highest, finding.verdict);
  }
  return highest;
}

}  // namespace

Estimate Metric::estimate() const {
  const auto [below, above] = margins.value_or(Margins{uncertainty, uncertainty});
  return {value, value - below, value + above};
}

std::string Metric::text() const {
  auto shown = format_quantity(value, unit);
  if (uncertainty > 0)
    shown += " ± " + format_quantity(unit == "B" ? uncertainty : two_digits(uncertainty), unit);
  if (samples == 1) return shown;
  return shown + " (" + format_quantity(least, unit) + " to " + format_quantity(most, unit) +
         " in " + std::to_string(samples) + " rounds)";
}

void Finding::leave_undecided(const std::string& why) {
  if (lacks_limit()) return;
  verdict = Verdict::inconclusive;
  observed += "; undecided, since " + why;
}

Totals& Totals::operator+=(const Totals& checked) {
  if (checked.frames == 0) return *this;
  frames += checked.frames;
  retransmitted += checked.retransmitted;
  naks += checked.naks;
  return *this;
}

void CaseResult::conclude(Verdict least, const std::string& why) {
  verdict = std::max(verdict, least);
  concluded = std::max(concluded, least);
  reason += reason.empty() ? why : "; " + why;
}

void CaseResult::add(Finding finding) {
  verdict = std::max(verdict, finding.verdict);
  findings.push_back(std::move(finding));
}

void CaseResult::measure(const std::string& name, const Metric& figure) {
  if (metrics.insert_or_assign(name, figure).second) main_metrics.push_back(name);
}

std::string CaseResult::summary() const {
  auto first = std::ranges::find_if(findings, [&](const Finding& finding) {
    return finding.verdict == verdict && finding.waiver.empty();
  });
  if (first == findings.end()) first = std::ranges::find(findings, verdict, &Finding::verdict);
  const bool explained = !reason.empty() && verdict != Verdict::fail;
  if (explained || first == findings.end()) return reason;
  if (!first->cause.empty())
    return first->requirement + ": " + first->cause + " Observed: " + first->observed;
  return first->requirement + ": " + first->observed;
}

Verdict CaseResult::verdict_on(const std::string& requirement) const {
  auto highest = Verdict::skip;
  for (const auto& finding : findings) {
    if (finding.requirement == requirement) highest = std::max(highest, finding.verdict);
  }
  return highest;
}

Verdict CaseResult::standing() const {
  const auto highest = verdict_after_waivers(*this);
  if (highest > Verdict::warn) return highest;
  const bool is_whole = unset_limits.empty() && !is_cut_short_by_waived_failure(*this);
  return is_whole ? highest : Verdict::skip;
}

std::size_t RunResult::count(Verdict verdict) const {
  return std::ranges::count(cases, verdict, &CaseResult::verdict);
}

Verdict RunResult::verdict() const {
  auto highest = Verdict::skip;
  for (const auto& result : cases) highest = std::max(highest, result.standing());
  for (const auto& check : checks) {
    const bool counts = check.verdict > Verdict::warn ||
                        (check.verdict == Verdict::warn && highest != Verdict::skip);
    if (counts) highest = std::max(highest, check.verdict);
  }
  return highest;
}

int exit_status_for(Verdict verdict) {
  if (verdict == Verdict::fail) return 1;
  return is_judged(verdict) ? 0 : 3;
}

}  // namespace wireproof
