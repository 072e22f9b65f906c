#pragma once

#include <algorithm>

#include "harness/base/units.h"

namespace wireproof {

/// DCQCN's parameters, as in its paper.
struct CongestionSettings {
  bool enabled = false;
  Duration cnp_gap = 50us;  ///< the least between two CNPs for one queue pair
  Duration recovery_period = 55us;
};

/// A sender's reaction to CNPs: DCQCN with the timer alone. Rates are shares of the line rate.
class RateControl {
 public:
  RateControl(BitRate line_rate, Duration period) : line_rate_(line_rate), period_(period) {}

  void slow_down(Time now) {
    catch_up(now);
    target_ = rate_;
    rate_ = std::max(rate_ * (1 - alpha_ / 2), lowest_rate);
    alpha_ = (1 - gain) * alpha_ + gain;
    ticks_ = 0;
    last_tick_ = now;
  }

  Time next_allowed() const { return next_allowed_; }

  void sent(std::size_t frame_size, Time now) {
    catch_up(now);
    next_allowed_ = rate_ < full_rate
                        ? now + from_seconds(wire_bits(frame_size) / (rate_ * line_rate_.bps))
                        : now;
  }

 private:
  static constexpr double gain = 1.0 / 256;
  static constexpr double lowest_rate = 0.01;
  static constexpr double full_rate = 0.999;
  static constexpr double step = 0.001;
  static constexpr int fast_recovery_ticks = 5;

  void catch_up(Time now) {
    for (; rate_ < full_rate && now - last_tick_ >= period_; last_tick_ += period_) {
      alpha_ *= 1 - gain;
      if (++ticks_ > fast_recovery_ticks) target_ = std::min(target_ + step, 1.0);
      rate_ = (rate_ + target_) / 2;
    }
  }

  BitRate line_rate_;
  Duration period_;
  double rate_ = 1;
  double target_ = 1;
  double alpha_ = 1;
  int ticks_ = 0;
  Time last_tick_;
  Time next_allowed_ = Time::min();
};

}  // namespace wireproof
