#pragma once

#include <cmath>

#include "harness/base/units.h"
#include "harness/results/results.h"

namespace wireproof {

inline std::string estimate_text(const Estimate& figure, const char* unit) {
  return std::isinf(figure.high) ? "at least " + format_quantity(figure.low, unit)
                                 : metric(figure, unit).text();
}

/// A limit that the operator may set. Its value is in seconds, bytes or percent.
struct Limit {
  std::string setting;          ///< It is the name by which a user sets it.
  std::optional<double> value;  ///< It is empty if the setting has no value.
  bool is_floor = setting.starts_with("min-");
};

/// Holds a figure to a limit. The finding is a `skip` if the limit has no value.
inline Finding judge_limit(const Requirement& rule, const std::string& name, const Estimate& figure,
                           const char* unit, const Limit& limit) {
  Finding finding{std::string(rule.id), Verdict::skip, no_limit,
                  name + " of " + estimate_text(figure, unit)};
  const bool is_floor = limit.is_floor;
  finding.limit_setting = limit.setting;
  finding.magnitude = {name, metric(figure, unit), is_floor ? Worse::lower : Worse::higher};
  if (!limit.value) return finding;
  finding.verdict = is_floor ? figure.at_least(*limit.value) : figure.at_most(*limit.value);
  finding.expected = (is_floor ? "at least " : "at most ") + format_quantity(*limit.value, unit);
  if (finding.verdict == Verdict::inconclusive) finding.leave_undecided(limit_within_uncertainty);
  return finding;
}

}  // namespace wireproof
