#pragma once

#include "checkers/figures/limits.h"
#include "checkers/streams/rate_limit.h"

namespace wireproof {

/// The limits on a stream's steady traffic. Loss and reordering are shares of its packets.
struct Limits {
  double max_loss = 0;
  double max_reordered = 0;
  bool measures_order = false;  ///< The limit on reordering was removed, so that is only measured.
  // A figure is judged only if its limit is here. The limit itself may still have no value.
  std::optional<Limit> max_latency;
  std::optional<RateLimit> min_bandwidth;
};

}  // namespace wireproof
