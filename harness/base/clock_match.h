#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "harness/base/time.h"

namespace wireproof {

/// Follows how far another host's clock is ahead of this host's. As in NTP (RFC 5905 §8), the other
/// clock is read at some moment of a round trip, so the offset lies between two bounds. The bounds
/// move apart as the clocks may drift, and each further round trip narrows them.
class ClockMatch {
 public:
  /// Two clocks are taken to drift apart by at most one part in this many, which is 100 ppm.
  static constexpr int drift_divisor = 10'000;

  /// The other clock read `theirs` at some time from `asked` to `answered` by the own clock.
  void add(Time asked, Time theirs, Time answered) {
    const auto trip = widened({theirs - answered, theirs - asked, asked}, answered);
    if (!bounds_) {
      bounds_ = trip;
      return;
    }
    const auto known = widened(*bounds_, answered);
    note_error(known);
    Bounds both{std::max(known.low, trip.low), std::min(known.high, trip.high), answered};
    // A clock that jumps, or drifts faster than it should, disproves what was known.
    if (both.low > both.high) {
      note_error(trip);
      both = trip;
    }
    bounds_ = both;
  }

  /// Returns what is to be added to the own clock.
  Duration offset() const {
    return bounds_ ? bounds_->low + (bounds_->high - bounds_->low) / 2 : Duration();
  }

  /// Returns the most by which `offset` can have been wrong at any time since the last call.
  Duration take_error(Time now) {
    if (bounds_) note_error(widened(*bounds_, now));
    return std::exchange(worst_error_, {});
  }

 private:
  struct Bounds {
    Duration low{};
    Duration high{};
    Time time;  ///< They held at this moment.
  };

  static Bounds widened(const Bounds& bounds, Time now) {
    const auto drift = (now - bounds.time) / drift_divisor + 1ns;
    return {bounds.low - drift, bounds.high + drift, now};
  }

  void note_error(const Bounds& truth) {
    worst_error_ = std::max({worst_error_, truth.high - offset(), offset() - truth.low});
  }

  std::optional<Bounds> bounds_;
  Duration worst_error_{};
};

}  // namespace wireproof
