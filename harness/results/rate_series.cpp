#include "harness/results/rate_series.h"

#include <algorithm>

namespace wireproof {

RateSeries::RateSeries(Time origin) : origin_(origin), bins_(16384) {}

void RateSeries::halve() {
  const auto half = bins_.size() / 2;
  for (std::size_t i = 0; i < half; ++i) bins_[i] = bins_[2 * i] + bins_[2 * i + 1];
  std::fill_n(bins_.rbegin(), half, 0);
  ++shift_;
}

void RateSeries::merge(RateSeries other) {
  while (shift_ < other.shift_) halve();
  while (other.shift_ < shift_) other.halve();
  for (std::size_t i = 0; i < bins_.size(); ++i) bins_[i] += other.bins_[i];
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
