#pragma once

#include "harness/results/results.h"

namespace wireproof {

/// Returns whether both are the same kind of figure, and the value of `a` is worse than that of
/// `b`.
bool is_worse(const Magnitude& a, const Magnitude& b);

/// Returns the worst magnitude that the case's breaches of this requirement carry.
std::optional<Magnitude> worst_magnitude(const CaseResult& result, const std::string& requirement);

/// Returns whether the metric is one of those that a fabric requirement is about, as each
/// percentile of the latency is for FAB-LAT-01.
bool is_figure_of(const std::string& requirement, const std::string& metric);

/// Returns the size of a breach as the case's metrics give it, for findings that carry no
/// magnitude. Those of format 1 carry none.
std::optional<Magnitude> magnitude_from_metrics(const CaseResult& result,
                                                const std::string& requirement);

}  // namespace wireproof
