#pragma once

#include <memory>

#include "checkers/streams/stream_matcher.h"
#include "checkers/streams/stream_tally.h"

namespace wireproof {

/// Sorts what one queue receives into its streams. Anything else is background, and is ignored:
/// LLDP, neighbour discovery, frames for others, and the stragglers of earlier streams.
class StreamReceiver final : public FrameSink {
 public:
  StreamReceiver(Mac mac, std::uint16_t vlan_id) : mac_(mac), vlan_id_(vlan_id) {}

  void expect(StreamTally& tally);
  void take(std::span<const RxFrame> frames) override;

 private:
  struct Stream {
    StreamTally* tally;
    std::unique_ptr<StreamMatcher> matcher;  ///< null for a protocol that it does not know
  };

  void decode(const RxFrame& frame);
  void sort(const RxFrame& frame, const IpPacket& packet, const UdpDatagram& datagram);

  Mac mac_;
  std::uint16_t vlan_id_;
  std::vector<Stream> streams_;
};

}  // namespace wireproof
