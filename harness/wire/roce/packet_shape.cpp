#include "harness/wire/roce/packet_shape.h"

#include <algorithm>

namespace wireproof {
namespace {

/// It holds an IPv6 header, a UDP header and a BTH, in whole vectors.
constexpr std::size_t mask_size = 64;
using Mask = std::array<std::uint8_t, mask_size>;

/// Returns ones in the bits that belong to a shape.
constexpr Mask mask_for(IpVersion version, PacketShape::Entropy entropy) {
  constexpr std::size_t ack_request_offset = 8;
  constexpr std::uint8_t without_ack_request = 0x7f;
  constexpr std::uint8_t without_flow_label = 0xf0;
  const auto udp = ip_header_size(version);
  const auto ack_request = udp + udp_header_size + ack_request_offset;
  Mask mask{};
  std::fill_n(mask.begin(), ack_request, 0xff);
  mask[ack_request] = without_ack_request;  // The PSN follows this byte.
  const auto leave_out_field = [&](std::size_t offset) { mask[offset] = mask[offset + 1] = 0; };
  if (version == IpVersion::v4) {
    leave_out_field(ipv4_id_offset);
    leave_out_field(ipv4_checksum_offset);
  }
  if (entropy == PacketShape::Entropy::steady) return mask;
  leave_out_field(udp);  // This is the source port.
  if (version == IpVersion::v6) {
    // The flow label has half of the second byte, and the two after it.
    mask[1] = without_flow_label;
    leave_out_field(2);
  }
  return mask;
}

template <IpVersion Version>
const Mask& mask_with(PacketShape::Entropy entropy) {
  static constexpr auto steady = mask_for(Version, PacketShape::Entropy::steady);
  static constexpr auto varying = mask_for(Version, PacketShape::Entropy::varying);
  return entropy == PacketShape::Entropy::steady ? steady : varying;
}

}  // namespace

void PacketShape::take(EtherType type, Bytes packet, Entropy entropy) {
  const bool is_v6 = type == EtherType::ipv6;
  const auto vectors = is_v6 ? most_vectors : most_vectors - 1;
  if (packet.size() < vectors * sizeof(Vector)) {
    forget();
    return;
  }
  for (std::size_t index = 0; index < vectors; ++index)
    std::memcpy(&bytes_[index], &packet[index * sizeof(Vector)], sizeof(Vector));
  const auto& mask = is_v6 ? mask_with<IpVersion::v6>(entropy) : mask_with<IpVersion::v4>(entropy);
  static_assert(sizeof mask == sizeof mask_);
  std::memcpy(mask_.data(), mask.data(), sizeof mask_);
  packet_size_ = packet.size();
  type_ = type;
}

}  // namespace wireproof
