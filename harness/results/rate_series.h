#pragma once

#include <cstdint>
#include <vector>

#include "harness/base/time.h"

namespace wireproof {

/// Bits against time, in fixed memory: when the bins run out, each pair becomes one.
class RateSeries {
 public:
  /// It takes `thrift` times less memory, which must be a power of two, and is that much coarser.
  explicit RateSeries(Time origin, std::size_t thrift = 1);

  void add(Time time, double bits) {
    if (time < origin_) return;
    while (bin_of(time) >= bins_.size()) halve();
    bins_[bin_of(time)] += bits;
  }

  /// `other` must have the same origin.
  void merge(RateSeries other);

  Duration bin_width() const { return Duration(std::int64_t{1} << shift_); }

  /// The mean bits per second in the bins from the one that holds `from` to the one before `to`.
  double rate(Time from, Time to) const;

  /// Lets it travel between tester hosts.
  template <class Archive>
  void serialize(Archive& archive) {
    auto& [origin, shift, bins] = *this;
    archive(origin, shift, bins);
  }

 private:
  std::size_t bin_of(Time time) const { return (time - origin_).count() >> shift_; }
  void halve();

  Time origin_;
  int shift_ = 17;  // 131 µs
  std::vector<double> bins_;
};

}  // namespace wireproof
