#pragma once

#include <deque>

#include "engine/dialogue/nic_site.h"
#include "engine/dialogue/witness.h"
#include "generators/roce/roce_peer.h"

namespace wireproof {

/// When a frame was sent or seen, and its number.
struct Moment {
  std::size_t frame = 0;
  Time time;
  Duration slack{};  ///< how much earlier a frame that was seen may have arrived
};

}  // namespace wireproof
