#pragma once

#include <cstddef>
#include <vector>

#include "harness/results/verdict.h"

namespace wireproof {

/// Standard deviations for a two-sided 95% interval, and for one that is wrong once in 10,000
/// times.
inline constexpr double usual_confidence = 1.96;
inline constexpr double verdict_confidence = 3.9;

/// A share with its Wilson score interval.
Estimate share_of(std::size_t hits, std::size_t trials, double deviations);

/// (Σx)² / (n Σx²): 1 if all are equal, and 1/n if one has everything. 0 if all are zero.
double jain_index(const std::vector<double>& values);
double worst_over_mean(const std::vector<double>& values);

}  // namespace wireproof
