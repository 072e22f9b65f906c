#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {
namespace {

constexpr std::size_t type_size = 2;
constexpr std::size_t mac_addresses_size = 12;
constexpr std::uint16_t vlan_id_bits = 0xfff;

constexpr EtherType service_vlan{0x88a8};
constexpr EtherType old_service_vlan{0x9100};
constexpr EtherType vn_tag{0x8926};
constexpr EtherType arista{0xd28b};

bool is_vlan(EtherType type) {
  return type == EtherType::vlan || type == service_vlan || type == old_service_vlan;
}

/// Arista's header has a subtype, a version, and a timestamp of 64 bits or, in version 2, of 48.
std::size_t arista_timestamp_size(Bytes header) {
  constexpr std::uint16_t timestamp_subtype = 1;
  if (header.size() < 4) return 4;
  if (load<std::uint16_t>(header, 0) != timestamp_subtype) return 0;
  return header[3] >> 4 == 2 ? 10 : 12;
}

/// Returns how many bytes lie between a tag's type and the next type, or 0 if this is no tag.
std::size_t tag_size_of(const NetworkPacket& packet) {
  if (is_vlan(packet.type)) return 2;
  if (packet.type == vn_tag) return 4;
  return packet.type == arista ? arista_timestamp_size(packet.payload) : 0;
}

bool open_tags(NetworkPacket& packet) {
  while (const auto size = tag_size_of(packet)) {
    if (packet.payload.size() < size + type_size) return false;
    const unsigned id = load<std::uint16_t>(packet.payload, 0) & vlan_id_bits;
    if (is_vlan(packet.type) && id != 0) packet.network = mix_in(packet.network, id);
    packet.type = load<EtherType>(packet.payload, size);
    packet.payload = packet.payload.subspan(size + type_size);
  }
  return true;
}

/// `tcpdump -i any` writes this header, which says on which interface and which way a packet went.
struct CookedHeader {
  std::size_t size;
  std::size_t type_offset;
  std::size_t direction_offset;
  std::optional<std::size_t> index_offset;
};
constexpr CookedHeader cooked_v1{.size = 16, .type_offset = 14, .direction_offset = 1};
constexpr CookedHeader cooked_v2{
    .size = 20, .type_offset = 0, .direction_offset = 10, .index_offset = 4};

bool open_cooked(NetworkPacket& packet, Bytes frame, const CookedHeader& header) {
  constexpr std::uint8_t outgoing = 4;
  if (frame.size() < header.size) return false;
  packet.type = load<EtherType>(frame, header.type_offset);
  packet.payload = frame.subspan(header.size);
  const auto index = header.index_offset ? load<std::uint32_t>(frame, *header.index_offset) : 0;
  packet.interface = 2UL * index + (frame[header.direction_offset] == outgoing ? 1 : 0);
  return open_tags(packet);
}

}  // namespace

bool open_ethernet(NetworkPacket& packet, Bytes frame) {
  if (frame.size() < mac_addresses_size + type_size) return false;
  packet.ethernet = frame;
  packet.is_directly_in_srv6 = false;
  packet.hop = mix_in(packet.hop + load<std::uint32_t>(frame, 8), load<std::uint64_t>(frame, 0));
  packet.type = load<EtherType>(frame, mac_addresses_size);
  packet.payload = frame.subspan(mac_addresses_size + type_size);
  return open_tags(packet);
}

std::optional<NetworkPacket> open_link(LinkType link, Bytes frame, std::size_t most_cut) {
  std::optional packet = NetworkPacket{.payload = frame, .most_cut = most_cut};
  bool is_whole = false;
  if (link == LinkType::ethernet) {
    is_whole = open_ethernet(*packet, frame);
  } else if (link == LinkType::raw_ip) {
    is_whole = !frame.empty();
    packet->type = is_whole && is_ipv4(frame) ? EtherType::ipv4 : EtherType::ipv6;
  } else if (link != LinkType::unknown) {
    is_whole = open_cooked(*packet, frame, link == LinkType::linux_cooked ? cooked_v1 : cooked_v2);
  }
  if (!is_whole) packet.reset();
  return packet;
}

}  // namespace wireproof
