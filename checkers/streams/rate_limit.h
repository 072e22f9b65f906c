#pragma once

#include "checkers/figures/limits.h"
#include "harness/results/stream_log.h"

namespace wireproof {

/// A floor on a stream's rate.
struct RateLimit {
  std::string setting;
  std::optional<Rate> rate;  ///< It is empty if the setting has no value.
  /// The rate is a share of what the stream offers, and not of its port's line rate.
  bool is_of_offered = false;

  /// Returns the packets per second that it asks of a stream. It must have a rate.
  double packets_per_second(BitRate line_rate, const StreamPlan& plan) const {
    if (is_of_offered) return rate.value().value * plan.packets_per_second;
    const auto largest = plan.format.frame_size();
    const auto packets = rate.value().packets_per_second(line_rate, largest) * plan.share_of_limit;
    if (rate.value().unit == Rate::Unit::packets) return packets;
    return packets * wire_bits(largest) / plan.bits_per_packet();
  }
};

}  // namespace wireproof
