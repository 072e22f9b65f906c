#include "checkers/figures/histogram.h"

#include <numeric>

namespace wireproof {

void Histogram::merge(const Histogram& other) {
  for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
}

std::uint64_t Histogram::count() const {
  return std::accumulate(buckets_.begin(), buckets_.end(), std::uint64_t{0});
}

Histogram::Range Histogram::quantile(double share) const {
  const auto rank = std::max(std::ceil(share * static_cast<double>(count())), 1.0);
  std::uint64_t below = 0;
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    below += buckets_[i];
    if (static_cast<double>(below) < rank) continue;
    const auto shift = std::max<std::size_t>(i >> bits_, 1) - 1;
    const auto first = i - (shift << bits_);
    return {Duration(first << shift), Duration(((first + 1) << shift) - 1)};
  }
  return {};
}

}  // namespace wireproof
