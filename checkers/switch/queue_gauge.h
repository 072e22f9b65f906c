#pragma once

#include "checkers/switch/packet_log.h"

namespace wireproof {

/// Reads the depth of a queue from the order in which packets leave it, with no clock. Each probe
/// is sent between two witnesses, which a strict queue lets out at once. So what arrives after a
/// witness and before the probe was queued ahead of the probe.
struct QueueGauge {
  const PacketLog& probes;
  const PacketLog& witnesses;       ///< Numbers 2N and 2N + 1 were sent before and after probe N.
  std::size_t load_frame_size = 0;  ///< All else in the queue has this size, without the FCS.

  /// Returns the bytes that a probe met in the queue, or nothing if its first witness is missing.
  std::optional<Estimate> depth_met(const ReceivedFrame& probe) const;
};

}  // namespace wireproof
