#pragma once

#include <memory>

#include "checkers/streams/port_log.h"
#include "checkers/streams/stream_matcher.h"
#include "checkers/streams/stream_tally.h"

namespace wireproof {

/// Sorts what one queue receives into its streams. It also notes the packets of streams that are
/// for other ports, and the ICMP errors that come back. Anything else is background, and is
/// ignored: LLDP, neighbour discovery, and the stragglers of earlier streams.
class alignas(cache_line_size) StreamReceiver final : public FrameSink {
 public:
  StreamReceiver(Mac mac, std::uint16_t vlan_id);

  // Streams take the least memory if they are added in the order of their ids.

  /// Adds a stream that is meant for this port.
  void expect(StreamTally& tally);
  /// Adds a stream that must not arrive here in the phases that are `steady`. In the others a
  /// bridge may not have learnt its destination yet. Both arguments must outlive the receiver.
  void listen_for(const StreamPlan& plan, const std::vector<bool>& steady);

  void take(std::span<const RxFrame> frames) override;
  /// Receiving must have stopped.
  PortLog log() const;

 private:
  struct Stream {
    const StreamPlan* plan = nullptr;
    StreamTally* tally = nullptr;            ///< It is null if the stream is for another port.
    std::unique_ptr<StreamMatcher> matcher;  ///< It is null if the sizes vary.
    const std::vector<bool>* steady = nullptr;
    std::uint64_t strays = 0;
  };
  /// The layers of one frame. The two IP headers differ if it arrived in a tunnel.
  struct Layers {
    const EthernetHeader& link;
    const IpHeader& outer;
    const IpPacket& packet;
    const UdpDatagram& datagram;
  };

  Stream& add(const StreamPlan& plan);
  Stream* find(std::uint16_t id);
  /// Returns how many of the first frames a matcher knew.
  std::size_t take_known(std::span<const RxFrame> frames);
  void decode(const RxFrame& frame);
  void sort(const RxFrame& frame, const Layers& layers);
  void take_own(Stream& stream, const RxFrame& frame, const Layers& layers, const Tag& tag);
  void take_unreadable(const RxFrame& frame, const Layers& layers);
  void take_error(const RxFrame& frame, const IpPacket& packet);

  Mac mac_;
  std::uint16_t vlan_id_;
  std::uint16_t first_id_ = 0;
  std::vector<Stream> streams_;  ///< The index is how far a stream's id lies after `first_id_`.
  std::vector<StreamTally*> tallies_;
  std::vector<const StreamProtocol*> protocols_;
  std::vector<std::size_t> tag_offsets_;  ///< Intact frames have had their tags at these.
  StreamMatcher::Run run_;
  PortLog log_;
};

}  // namespace wireproof
