#pragma once

#include <cmath>

#include "harness/base/units.h"
#include "harness/history/results.h"

namespace wireproof {

/// The operator's limits that are set, by their settings' names, in seconds, bytes or percent. A
/// name starts with min- or max-.
using NamedLimits = std::map<std::string, double>;

inline std::string estimate_text(const Estimate& figure, const char* unit) {
  return std::isinf(figure.high) ? "at least " + format_quantity(figure.low, unit)
                                 : metric(figure, unit).text();
}

inline Finding judge_limit(const Requirement& rule, const std::string& name, const Estimate& figure,
                           const char* unit, const NamedLimits& limits, const std::string& limit) {
  Finding finding{std::string(rule.id), Verdict::skip, no_limit,
                  name + " of " + estimate_text(figure, unit)};
  if (!limits.contains(limit)) return finding;
  const auto value = limits.at(limit);
  const bool is_floor = limit.starts_with("min-");
  finding.verdict = is_floor ? figure.at_least(value) : figure.at_most(value);
  finding.expected = (is_floor ? "at least " : "at most ") + format_quantity(value, unit);
  if (finding.verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  return finding;
}

}  // namespace wireproof
