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
  /// A coarse one takes a quarter of the memory, and is good to 3%.
  explicit Histogram(bool is_coarse) : bits_(is_coarse ? coarse_bits : fine_bits) {}
  Histogram() = default;

  void add(Duration duration) {
    const auto ns = static_cast<std::uint64_t>(std::max<std::int64_t>(duration.count(), 0));
    const auto shift = std::max<std::size_t>(std::bit_width(ns), bits_ + 1) - (bits_ + 1);
    ++buckets_[(shift << bits_) + (ns >> shift)];
  }
  /// `other` must be as coarse as this.
  void merge(const Histogram& other);

  std::uint64_t count() const;

  struct Range {
    Duration low{};
    Duration high{};
  };
  /// Where the smallest value lies that at least `share` of all values do not exceed.
  Range quantile(double share) const;

  /// Lets it travel between tester hosts.
  template <class Archive>
  void serialize(Archive& archive) {
    auto& [bits, buckets] = *this;
    archive(bits, buckets);
  }

 private:
  static constexpr std::size_t fine_bits = 7;
  static constexpr std::size_t coarse_bits = 5;
  std::size_t bits_ = fine_bits;
  std::vector<std::uint64_t> buckets_ = std::vector<std::uint64_t>((64 - bits_) << bits_);
};

}  // namespace wireproof
