#pragma once

#include "engine/dialogue/wire_monitor.h"
#include "engine/wire/mrc/wire_log.h"
#include "engine/wire/wire_frame.h"

namespace wireproof {

/// MRC's part of the wire. It shows every packet to the checkers, and impairs and logs those of one
/// connection. That is sprayed over all queues and planes, so the wire must have a single lane.
class MrcInspector {
 public:
  /// Chooses the impairment of one transmission of a data packet.
  using Rule = std::function<Impairment(const WireData&)>;
  struct QueuePairs {
    std::uint32_t requester = 0;
    std::uint32_t responder = 0;
  };

  /// `port` is the responder's UDP port, and `trimmed_dscp` its class for trimmed packets.
  MrcInspector(WireMonitor& monitor, std::uint16_t port, std::uint8_t trimmed_dscp)
      : monitor_(monitor), port_(port), trimmed_dscp_(trimmed_dscp) {}

  void inspect(WireFrame& frame);

  std::optional<QueuePairs> connection;
  Rule rule;
  /// This plane delivers nothing to the responder, not even a probe.
  std::optional<std::size_t> dead_plane;
  /// The inspector counts PSNs and holds packets as this says, and adds to it.
  MrcWireLog log;

 private:
  void inspect_data(WireFrame& frame, const MrcView& view);
  std::size_t record(const WireFrame& frame, const MrcView& view);

  WireMonitor& monitor_;
  std::uint16_t port_;
  std::uint8_t trimmed_dscp_;
};

}  // namespace wireproof
