#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "harness/spec/catalogue.h"

namespace wireproof {

/// In rising rank: several verdicts add up to the highest.
enum class Verdict { skip, pass, warn, inconclusive, error, fail };

std::string_view name(Verdict verdict);
std::optional<Verdict> verdict_named(std::string_view text);

constexpr bool is_judged(Verdict verdict) {
  return verdict == Verdict::pass || verdict == Verdict::warn || verdict == Verdict::fail;
}

constexpr bool is_breach(Verdict verdict) {
  return verdict == Verdict::fail || verdict == Verdict::warn;
}

constexpr bool is_undecided(Verdict verdict) {
  return verdict == Verdict::inconclusive || verdict == Verdict::error;
}

/// What a proven breach of this requirement draws.
constexpr Verdict breach_of(const Requirement& requirement) {
  if (requirement.level == Level::may) return Verdict::skip;
  const bool only_warns = requirement.level == Level::should && !requirement.is_vital;
  return only_warns ? Verdict::warn : Verdict::fail;
}

/// A measured value, and the range in which the true one lies.
struct Estimate {
  double value = 0;
  double low = 0;
  double high = 0;

  constexpr double uncertainty() const {
    return high - value > value - low ? high - value : value - low;
  }
  /// A limit inside the range decides nothing.
  constexpr Verdict at_most(double limit) const {
    if (high <= limit) return Verdict::pass;
    return low > limit ? Verdict::fail : Verdict::inconclusive;
  }
  constexpr Verdict at_least(double limit) const {
    return Estimate{-value, -high, -low}.at_most(-limit);
  }
  /// Holds the value to a window. It fails only if the whole range lies outside, and passes only if
  /// the whole range lies inside. A sound timer runs out at the very start of its window, so the
  /// range may begin before that by `tolerance`, which is a share of `least`.
  constexpr Verdict within(double least, double most, double tolerance = 0) const {
    if (high < least || low > most) return Verdict::fail;
    const bool is_early = least > 0 && low < least * (1 - tolerance);
    const bool is_late = high > most;
    return is_early || is_late ? Verdict::inconclusive : Verdict::pass;
  }
};

template <class Number>
constexpr Estimate exactly(Number number) {
  const auto value = static_cast<double>(number);
  return {value, value, value};
}

/// The larger of two uncertain values.
constexpr Estimate highest(const Estimate& a, const Estimate& b) {
  return {std::max(a.value, b.value), std::max(a.low, b.low), std::max(a.high, b.high)};
}

}  // namespace wireproof
