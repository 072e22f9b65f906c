#pragma once

#include <cstdint>

#include <algorithm>
#include <utility>

#include "harness/base/time.h"
#include "harness/results/stream_log.h"

namespace wireproof {

/// When each packet is due. Times follow from the index, so errors do not add up.
class Pacer {
 public:
  Pacer(Time start, double packets_per_second, std::uint32_t burst, DutyCycle duty = {})
      : start_(start), burst_(burst), period_(1e9 * burst / packets_per_second), duty_(duty) {}

  Time time_of(std::uint64_t index) const {
    const std::uint64_t bursts = index / burst_;
    return start_ + with_rests(Duration(std::llround(static_cast<double>(bursts) * period_)));
  }

  /// How many packets are due at or before `time`.
  std::uint64_t due_by(Time time) const {
    if (time < start_) return 0;
    const auto elapsed = static_cast<double>(without_rests(time - start_).count()) + 0.5;
    return (static_cast<std::uint64_t>(elapsed / period_) + 1) * burst_;
  }

 private:
  Duration with_rests(Duration sending) const {
    return duty_.off == 0s ? sending : sending + sending / duty_.on * duty_.off;
  }
  Duration without_rests(Duration elapsed) const {
    if (duty_.off == 0s) return elapsed;
    const auto cycle = duty_.on + duty_.off;
    return elapsed / cycle * duty_.on + std::min(elapsed % cycle, duty_.on - 1ns);
  }

  Time start_;
  std::uint32_t burst_;
  double period_;  ///< from one burst to the next, in ns
  DutyCycle duty_;
};

/// How well a pace was kept, from how late each burst left.
class PacingMeter {
 public:
  void add(Duration lateness, Time time) {
    const auto late = to_seconds(lateness);
    if (count_++ == 0) first_ = {time, late};
    last_ = {time, late};
    sum_ += late;
    squares_ += late * late;
  }

  /// The standard deviation of the lateness.
  Duration jitter() const {
    return from_seconds(
        count_ == 0 ? 0
                    : std::sqrt(std::max(squares_ / count_ - sum_ * sum_ / count_ / count_, 0.0)));
  }
  /// The share by which the rate from the first burst to the last missed the asked one.
  double rate_error() const {
    return last_.first == first_.first
               ? 0
               : std::abs(last_.second - first_.second) / to_seconds(last_.first - first_.first);
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  std::pair<Time, double> first_;
  std::pair<Time, double> last_;
};

}  // namespace wireproof
