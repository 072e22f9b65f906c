#pragma once

#include "harness/wire/roce/packet_shape.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

/// Decodes a series of RoCE packets into one view. Of a packet with the PacketShape of the one
/// before, only the rest is decoded. So a packet path keeps a decoder in each of its ShapeSlots.
class RoceDecoder {
 public:
  enum class Outcome { not_roce, new_shape, same_shape };

  Outcome decode(EtherType type, Bytes packet) {
    if (shape_.fits(type, packet)) [[likely]] {
      move_view_to(packet.data());
      return Outcome::same_shape;
    }
    shape_.forget();
    if (!decode_roce_into(view_, type, packet)) return Outcome::not_roce;
    remember_shape(type, packet);
    return Outcome::new_shape;
  }
  /// It describes the latest packet, if that was RoCE.
  const RoceView& view() const { return view_; }

 private:
  /// Only a packet with all its headers in their usual places is remembered.
  void remember_shape(EtherType type, Bytes packet) {
    if (!view_.udp || view_.ip_fault != nullptr || view_.headers_cut) return;
    shape_.take(type, packet, PacketShape::Entropy::steady);
    udp_offset_ = view_.ip.payload.data() - packet.data();
    payload_offset_ = view_.payload.data() - packet.data();
  }

  void move_view_to(const std::uint8_t* packet) {
    view_.ip.bytes = {packet, view_.ip.bytes.size()};
    view_.ip.payload = {packet + udp_offset_, view_.ip.payload.size()};
    view_.payload = {packet + payload_offset_, view_.payload.size()};
    const auto transport = view_.ip.payload.subspan(udp_header_size);
    const auto bth = load_bth(transport);
    view_.headers.bth.ack_req = bth.ack_req;
    view_.headers.bth.psn = bth.psn;
    if (view_.headers.kind().headers != 0) load_extension_headers(transport, view_.headers);
  }

  PacketShape shape_;
  RoceView view_;
  std::size_t udp_offset_ = 0;
  std::size_t payload_offset_ = 0;
};

}  // namespace wireproof
