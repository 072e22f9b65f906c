#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include "harness/base/time.h"

namespace wireproof {

/// Durations in fixed memory, each to better than 1%.
class Histogram {
 public:
  void add(Duration duration) {
    const auto ns = static_cast<std::uint64_t>(std::max<std::int64_t>(duration.count(), 0));
    const auto shift = std::max<std::size_t>(std::bit_width(ns), bits + 1) - (bits + 1);
    ++buckets_[(shift << bits) + (ns >> shift)];
  }
  void merge(const Histogram& other);

  std::uint64_t count() const;

  struct Range {
    Duration low{};
    Duration high{};
  };
  /// Where the smallest value lies that at least `share` of all values do not exceed.
  Range quantile(double share) const;

 private:
  static constexpr std::size_t bits = 7;
  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>((64 - bits) << bits);
};

}  // namespace wireproof
