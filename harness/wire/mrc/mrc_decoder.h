#pragma once

#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/roce/packet_shape.h"

namespace wireproof {

/// Decodes a series of MRC packets. Of one with a known PacketShape, only the rest is decoded.
class MrcDecoder {
 public:
  /// It takes the UDP ports that `decode_mrc` takes, and has room for the shapes of so many
  /// `queue_pairs`.
  MrcDecoder(std::uint16_t also_port, std::size_t queue_pairs)
      : also_port_(also_port), slots_(queue_pairs) {}

  /// Returns null unless the packet is MRC. The view is valid until the next call.
  const MrcView* decode(EtherType type, Bytes packet) {
    auto& slot = slots_.slot_for(type, packet);
    if (!slot.shape.fits(type, packet)) [[unlikely]]
      return decode_in_full(slot, type, packet);
    auto& view = slot.view;
    const auto udp = packet.subspan(ip_header_size(view.ip.version()));
    view.inner = {packet.data(), view.inner.size()};
    view.payload = {packet.data() + slot.payload_offset, view.payload.size()};
    view.source_port = load<std::uint16_t>(udp, 0);
    if (type == EtherType::ipv6) view.ip.flow_label = flow_label_of(packet);
    reload_mrc_headers(udp.subspan(udp_header_size), view);
    return &view;
  }

 private:
  struct Slot {
    PacketShape shape;
    std::size_t payload_offset = 0;
    MrcView view;  ///< It describes the latest packet with this shape.
  };

  /// Gives the slot this packet's shape.
  const MrcView* decode_in_full(Slot& slot, EtherType type, Bytes packet);

  std::uint16_t also_port_;
  ShapeSlots<Slot> slots_;
  std::uint64_t shapes_seen_ = 0;
};

}  // namespace wireproof
