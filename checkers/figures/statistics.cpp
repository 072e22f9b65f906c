#include "checkers/figures/statistics.h"

#include <cmath>
#include <numeric>

namespace wireproof {

Estimate share_of(std::size_t hits, std::size_t trials, double deviations) {
  if (trials == 0) return {0, 0, 1};
  const auto count = static_cast<double>(trials);
  const auto share = static_cast<double>(hits) / count;
  const auto spread = deviations * deviations / count;
  const auto middle = (share + spread / 2) / (1 + spread);
  const auto half = std::sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread);
  return {share, hits == 0 ? 0 : middle - half, hits == trials ? 1 : middle + half};
}

double jain_index(const std::vector<double>& values) {
  const auto sum = std::accumulate(values.begin(), values.end(), 0.0);
  const auto squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  return sum == 0 ? 0 : sum * sum / (static_cast<double>(values.size()) * squares);
}

double worst_over_mean(const std::vector<double>& values) {
  const auto sum = std::accumulate(values.begin(), values.end(), 0.0);
  return sum == 0 ? 0 : std::ranges::max(values) * static_cast<double>(values.size()) / sum;
}

}  // namespace wireproof
