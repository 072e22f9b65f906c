#pragma once

#include <vector>

#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

/// The start of a frame that a switch has sampled.
struct SampledFrame {
  LinkType link{};
  Bytes bytes;
  bool snapped = false;
};

struct SflowDatagram {
  std::vector<SampledFrame> frames;
  bool is_cut = false;  ///< It ends before the last of the samples that it counts.
};

/// Returns the sampled frames of an sFlow version 5 datagram to port 6343, and nothing for any
/// other packet.
std::optional<SflowDatagram> decode_sflow(const NetworkPacket& packet);

}  // namespace wireproof
