#pragma once

#include <cstring>

#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {

/// Decodes a series of MRC packets. Most have the *shape* of an earlier one with their opcode and
/// queue pair: the same size, and the same IP header, UDP header and BTH, but for the IPv4 id and
/// checksum, the entropy, AckReq and the PSN. Of such a packet, only the rest is decoded.
class MrcDecoder {
 public:
  /// It takes the UDP ports that `decode_mrc` takes. It has room for the shapes of `queue_pairs`
  /// consecutive queue pairs, and is only slower if there are more.
  MrcDecoder(std::uint16_t also_port, std::size_t queue_pairs);

  /// Returns null unless the packet is MRC. The view is valid until the next call.
  const MrcView* decode(EtherType type, Bytes packet) {
    const bool is_v6 = type == EtherType::ipv6;
    const auto udp_offset = ip_header_size(is_v6 ? IpVersion::v6 : IpVersion::v4);
    const auto bth_offset = udp_offset + udp_header_size;
    if (packet.size() < shape_size) return decode_in_full(shapes_.front(), type, packet);
    const std::size_t qp = load<std::uint16_t>(packet, bth_offset + bth_qp_offset + 1);
    auto& shape = shapes_[(qp * shapes_per_queue_pair + packet[bth_offset]) & index_mask_];
    if (!shape.fits(type, packet)) [[unlikely]]
      return decode_in_full(shape, type, packet);
    auto& view = shape.view;
    view.payload = {packet.data() + bth_offset + shape.headers_size, view.payload.size()};
    view.inner = {packet.data(), view.inner.size()};
    view.source_port = load<std::uint16_t>(packet, udp_offset);
    if (is_v6) view.ip.flow_label = flow_label_of(packet);
    reload_mrc_headers(packet.subspan(bth_offset), view);
    return &view;
  }

 private:
  using Vector [[gnu::vector_size(16)]] = std::uint64_t;
  /// So many bytes hold an IPv6 header, a UDP header and a BTH. Only an ACK over IPv4 is shorter.
  static constexpr std::size_t shape_size = 64;
  /// The opcodes of the WRITEs, the ACK and the SACK differ in their low four bits.
  static constexpr std::size_t shapes_per_queue_pair = 16;

  struct Shape {
    std::array<std::uint8_t, shape_size> bytes{};
    std::array<std::uint8_t, shape_size> mask{};  ///< It has the bits that belong to the shape.
    std::size_t packet_size = 0;                  ///< It is 0 if no packet fits.
    std::size_t headers_size = 0;                 ///< It counts from the BTH on.
    EtherType type{};
    MrcView view;  ///< It describes the latest packet with this shape.

    bool fits(EtherType its_type, Bytes packet) const {
      Vector difference{};
#pragma GCC unroll 4
      for (std::size_t offset = 0; offset < shape_size; offset += sizeof(Vector)) {
        difference |=
            (vector_at(packet, offset) ^ vector_at(bytes, offset)) & vector_at(mask, offset);
      }
      return packet.size() == packet_size && its_type == type &&
             (difference[0] | difference[1]) == 0;
    }
  };

  static Vector vector_at(Bytes bytes, std::size_t offset) {
    Vector vector;
    std::memcpy(&vector, &bytes[offset], sizeof vector);
    return vector;
  }
  /// Makes the packet's shape take the place of `shape`.
  const MrcView* decode_in_full(Shape& shape, EtherType type, Bytes packet);

  std::uint16_t also_port_;
  std::vector<Shape> shapes_;  ///< Their number is a power of two.
  std::size_t index_mask_;
  std::uint64_t shapes_seen_ = 0;
};

}  // namespace wireproof
