#pragma once

#include "checkers/figures/limits.h"
#include "harness/base/units.h"

namespace wireproof {

/// A floor on a stream's rate.
struct RateLimit {
  std::string setting;
  std::optional<Rate> rate;  ///< It is empty if the setting has no value.
  /// The rate is a share of what the stream offers, and not of its port's line rate.
  bool is_of_offered = false;

  /// Returns the packets per second that it asks of a stream. It must have a rate.
  double packets_per_second(double offered, BitRate line_rate, std::size_t frame_size) const {
    if (is_of_offered) return rate.value().value * offered;
    return rate.value().packets_per_second(line_rate, frame_size);
  }
};

}  // namespace wireproof
