#include "generators/mrc/nscc.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr double reference_bdp = 150'000;
constexpr double reference_delay = 12e-6;
constexpr double decrease_gain = 0.8;
constexpr double deepest_decrease = 0.5;
constexpr double averaging_gain = 0.125;
/// The target for the queueing delay is this share of the base round trip.
constexpr double target_share = 0.75;
constexpr double bdps_in_max_window = 1.5;
// These are the gains of NSCC's four increases.
constexpr double fair_gain = 5;
constexpr double proportional_gain = 4;
constexpr double fast_gain = 0.25;
constexpr double periodic_gain = 0.15;
/// A delay below this share of the target counts as none.
constexpr double negligible_delay = 0.125;
constexpr double packets_per_adjustment = 8;
/// The responder's window penalty is a fraction with this denominator.
constexpr double penalty_unit = 128;

}  // namespace

Nscc::Nscc(double mtu, double max_window, Duration base_rtt)
    : mtu_(mtu),
      max_window_(std::max(max_window, mtu)),
      base_rtt_(to_seconds(base_rtt)),
      target_(target_share * base_rtt_),
      scale_(max_window / bdps_in_max_window / reference_bdp),
      window_(max_window_) {}

void Nscc::set(double window) { window_ = std::clamp(window, mtu_, max_window_); }

void Nscc::increase(double bytes, double delay) {
  if (delay >= target_) {
    increase_ += fair_gain * scale_ * mtu_ * bytes;
    bytes_without_delay_ = 0;
    return;
  }
  // The gain is stated for a target of 12 us, and is scaled to this one.
  increase_ += proportional_gain * scale_ * mtu_ / std::max(target_, reference_delay) * bytes *
               (target_ - delay);
  bytes_without_delay_ = delay < negligible_delay * target_ ? bytes_without_delay_ + bytes : 0;
  if (bytes_without_delay_ > window_) set(window_ + fast_gain * scale_ * bytes);
}

void Nscc::acknowledged(double bytes, bool marked, std::optional<Duration> rtt, Time now) {
  if (rtt) {
    delay_ = std::max(to_seconds(*rtt) - base_rtt_, 0.0);
    average_delay_ += averaging_gain * (delay_ - average_delay_);
  }
  if (!marked) increase(bytes, delay_);
  if (marked && delay_ >= target_ && average_delay_ > target_ &&
      to_seconds(now - decreased_) >= base_rtt_) {
    set(window_ * std::max(1 - decrease_gain * (average_delay_ - target_) / average_delay_,
                           deepest_decrease));
    decreased_ = now;
  }
  bytes_since_adjustment_ += bytes;
  const bool period_over = to_seconds(now - adjusted_) >= base_rtt_;
  if (bytes_since_adjustment_ < packets_per_adjustment * mtu_ && !period_over) return;
  set(window_ + increase_ / window_ + (period_over ? periodic_gain * scale_ * mtu_ : 0));
  increase_ = bytes_since_adjustment_ = 0;
  if (period_over) adjusted_ = now;
}

void Nscc::penalise(double bytes, unsigned penalty, bool restore) {
  if (penalty != 0) {
    if (!before_penalty_) before_penalty_ = window_;
    set(window_ - bytes * penalty / penalty_unit);
    increase_ = bytes_without_delay_ = 0;
    return;
  }
  if (before_penalty_ && restore) set(*before_penalty_);
  before_penalty_.reset();
}

}  // namespace wireproof
