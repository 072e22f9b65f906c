#include "harness/wire/ethernet/link_layers.h"

#include <bit>

#include "harness/wire/ip/ip.h"

namespace wireproof {
namespace {

constexpr int most_mirrors = 2;

bool is_tag(EtherType type) {
  return type == EtherType::vlan || type == EtherType{0x88a8} || type == EtherType{0x9100};
}

std::optional<NetworkPacket> after_header(Bytes frame, std::size_t type_offset, std::size_t size) {
  if (frame.size() < size) return std::nullopt;
  NetworkPacket packet{load<EtherType>(frame, type_offset), frame.subspan(size)};
  while (is_tag(packet.type) && packet.payload.size() >= 4) {
    packet.vlan = load<std::uint16_t>(packet.payload, 0) & 0xfff;
    packet.type = load<EtherType>(packet.payload, 2);
    packet.payload = packet.payload.subspan(4);
  }
  return packet;
}

std::optional<NetworkPacket> from_ethernet(Bytes frame) {
  auto packet = after_header(frame, 12, 14);
  if (packet) packet->ethernet = frame;
  return packet;
}

std::optional<NetworkPacket> from_link(LinkType link, Bytes frame) {
  if (link == LinkType::ethernet) return from_ethernet(frame);
  if (link == LinkType::raw_ip) {
    if (frame.empty()) return std::nullopt;
    return NetworkPacket{frame[0] >> 4 == 4 ? EtherType::ipv4 : EtherType::ipv6, frame};
  }
  constexpr std::uint8_t outgoing = 4;
  const bool v2 = link == LinkType::linux_cooked_v2;
  auto packet = v2 ? after_header(frame, 0, 20) : after_header(frame, 14, 16);
  if (!packet) return packet;
  const auto interface = v2 ? load<std::uint32_t>(frame, 4) : 0;
  packet->place = 2 * interface + (frame[v2 ? 10 : 1] == outgoing ? 1 : 0);
  return packet;
}

/// The frame that a mirror session put into a GRE packet; empty if it is not one.
Bytes mirrored_frame(const NetworkPacket& packet) {
  const std::size_t protocol = packet.type == EtherType::ipv4 ? 9 : 6;
  if (packet.payload.size() < 20 || load<IpProtocol>(packet.payload, protocol) != IpProtocol::gre) {
    return {};
  }
  const auto ip = decode_ip({.type = packet.type, .payload = packet.payload});
  if (!ip || ip->payload.size() < 32) return {};
  if (packet.type == EtherType::ipv4 && (load<std::uint16_t>(ip->bytes, 6) & 0x1fff) != 0)
    return {};
  const auto gre = ip->payload;
  const bool has_sequence = (gre[0] & 0x10) != 0;
  std::size_t size = 4 + 4 * std::popcount(gre[0] & 0xb0U);  // checksum, key and sequence number
  switch (load<std::uint16_t>(gre, 2)) {
    case 0x6558:  // transparent Ethernet bridging
      break;
    case 0x88be:  // ERSPAN II has a sequence number and a header; I has neither
      size += has_sequence ? 8 : 0;
      break;
    case 0x22eb:  // ERSPAN III, whose last bit announces a second header
      size += (gre[size + 11] & 1) != 0 ? 20 : 12;
      break;
    default:
      return {};
  }
  return gre.subspan(std::min(size, gre.size()));
}

}  // namespace

std::optional<NetworkPacket> unwrap_link(LinkType link, Bytes frame) {
  auto packet = from_link(link, frame);
  for (int depth = 0; packet && depth < most_mirrors; ++depth) {
    const auto inner = mirrored_frame(*packet);
    if (inner.empty()) break;
    const auto place = packet->place;
    packet = from_ethernet(inner);
    if (packet) packet->place = place;
  }
  return packet;
}

}  // namespace wireproof
