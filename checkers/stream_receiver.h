#pragma once

#include "checkers/stream_tally.h"

namespace wireproof {

/// Sorts what one queue receives into its streams. Anything else is background, and is ignored:
/// LLDP, neighbour discovery, frames for others, and the stragglers of earlier streams.
class StreamReceiver final : public FrameSink {
 public:
  StreamReceiver(Mac mac, std::uint16_t vlan_id) : mac_(mac), vlan_id_(vlan_id) {}

  void expect(StreamTally& stream) { streams_.push_back(&stream); }
  void take(std::span<const RxFrame> frames) override;

 private:
  void sort(const RxFrame& frame, const IpPacket& packet, const UdpDatagram& datagram);

  Mac mac_;
  std::uint16_t vlan_id_;
  std::vector<StreamTally*> streams_;
};

}  // namespace wireproof
