#include "engine/core/figure.h"

#include <algorithm>

namespace wireproof {
namespace {

/// A tester that was working for less than this share of the time has measured nothing.
constexpr double least_working_share = 0.001;

Figure with_lost_time(Figure figure, Duration lost_time) {
  figure.estimate = figure.allowing_for(lost_time).value_or(figure.estimate);
  figure.basis = Basis::timing;
  return figure;
}

}  // namespace

std::optional<Estimate> Figure::allowing_for(Duration lost_time) const {
  auto bounds = estimate;
  if (std::string_view(unit) == "s") {
    bounds.low = std::max(bounds.low - to_seconds(lost_time), std::min(bounds.low, 0.0));
    return bounds;
  }
  if (span <= 0s) return std::nullopt;
  const auto working_share = 1 - to_seconds(lost_time) / to_seconds(span);
  const auto highest = working_share < least_working_share ? ceiling : bounds.high / working_share;
  bounds.high = std::max(std::min(highest, ceiling), bounds.value);
  return bounds;
}

Figure interval_figure(const Estimate& seconds, const TesterBudget& budget) {
  // Both the packet that starts the interval and the one that ends it may have been held up.
  return with_lost_time({seconds, "s"}, 2 * budget.longest_delay);
}

Figure duration_figure(const Estimate& seconds, const TesterBudget& budget) {
  return with_lost_time({seconds, "s"}, budget.lost_time);
}

Figure rate_figure(const Estimate& rate, const char* unit, Duration span, double ceiling,
                   const TesterBudget& budget) {
  return with_lost_time({.estimate = rate, .unit = unit, .span = span, .ceiling = ceiling},
                        budget.lost_time);
}

}  // namespace wireproof
