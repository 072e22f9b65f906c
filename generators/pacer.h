#pragma once

#include <cstdint>

#include "harness/base/time.h"

namespace wireproof {

/// When each packet is due. Times follow from the index, so errors do not add up.
class Pacer {
 public:
  Pacer(Time start, double packets_per_second, std::uint32_t burst)
      : start_(start), burst_(burst), period_(1e9 * burst / packets_per_second) {}

  Time time_of(std::uint64_t index) const {
    const std::uint64_t bursts = index / burst_;
    return start_ + Duration(std::llround(static_cast<double>(bursts) * period_));
  }

  /// How many packets are due at or before `time`.
  std::uint64_t due_by(Time time) const {
    if (time < start_) return 0;
    const auto elapsed = static_cast<double>((time - start_).count()) + 0.5;
    return (static_cast<std::uint64_t>(elapsed / period_) + 1) * burst_;
  }

 private:
  Time start_;
  std::uint32_t burst_;
  double period_;  ///< from one burst to the next, in ns
};

}  // namespace wireproof
