#include "harness/history/results.h"

#include <algorithm>

#include "harness/base/units.h"

namespace wireproof {

std::string Metric::text() const {
  const auto shown = format_quantity(value, unit);
  return uncertainty > 0 ? shown + " ± " + format_quantity(uncertainty, unit) : shown;
}

void CaseResult::conclude(Verdict least, const std::string& why) {
  verdict = std::max(verdict, least);
  reason += reason.empty() ? why : "; " + why;
}

void CaseResult::add(Finding finding) {
  verdict = std::max(verdict, finding.verdict);
  findings.push_back(std::move(finding));
}

std::string CaseResult::summary() const {
  const auto first = std::ranges::find(findings, verdict, &Finding::verdict);
  const bool explained = !reason.empty() && verdict != Verdict::fail;
  if (explained || first == findings.end()) return reason;
  return first->requirement + ": " + first->observed;
}

std::size_t RunResult::count(Verdict verdict) const {
  return std::ranges::count(cases, verdict, &CaseResult::verdict);
}

Verdict RunResult::verdict() const {
  auto highest = Verdict::skip;
  for (const auto& result : cases) highest = std::max(highest, result.verdict);
  return highest;
}

int RunResult::exit_status() const {
  const auto highest = verdict();
  if (highest == Verdict::fail) return 1;
  return highest == Verdict::pass || highest == Verdict::warn ? 0 : 3;
}

}  // namespace wireproof
