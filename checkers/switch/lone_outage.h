#pragma once

#include "checkers/switch/packet_log.h"

namespace wireproof {

/// A run of packets that one flow lost while another flow was being delivered. That tells a flow
/// that was sent down a dead path from an outage of the whole switch.
struct LoneOutage {
  std::size_t flow = 0;
  std::uint32_t first_lost = 0;
  std::uint32_t packets = 0;
  Duration length{};  ///< It is from the first lost packet to the last.
};

/// Returns the longest such outage of each flow that had one. The flows must have like rates.
std::vector<LoneOutage> lone_outages(const std::vector<const PacketLog*>& flows);

}  // namespace wireproof
