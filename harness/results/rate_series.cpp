#include "harness/results/rate_series.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::size_t most_bins = 16384;
constexpr std::size_t fewest_bins = 512;

}  // namespace

RateSeries::RateSeries(Time origin, std::size_t thrift)
    : origin_(origin), bins_(std::max(most_bins / thrift, fewest_bins)) {}

void RateSeries::halve() {
  const auto half = bins_.size() / 2;
  for (std::size_t i = 0; i < half; ++i) bins_[i] = bins_[2 * i] + bins_[2 * i + 1];
  std::fill_n(bins_.rbegin(), half, 0);
  ++shift_;
}

void RateSeries::merge(RateSeries other) {
  if (bins_.size() < other.bins_.size()) bins_.resize(other.bins_.size());
  while (shift_ < other.shift_) halve();
  while (other.shift_ < shift_) other.halve();
  for (std::size_t i = 0; i < other.bins_.size(); ++i) bins_[i] += other.bins_[i];
}

double RateSeries::rate(Time from, Time to) const {
  const auto first = bin_of(std::max(from, origin_));
  const auto end = bin_of(std::max(to, origin_));
  if (end <= first) return 0;
  double bits = 0;
  for (auto i = first; i < std::min(end, bins_.size()); ++i) bits += bins_[i];
  return bits / (static_cast<double>(end - first) * to_seconds(bin_width()));
}

}  // namespace wireproof
