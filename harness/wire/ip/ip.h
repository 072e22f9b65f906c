#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

enum class IpProtocol : std::uint8_t {
  icmp = 1,
  ipv4 = 4,
  udp = 17,
  ipv6 = 41,
  routing = 43,
  gre = 47,
  icmpv6 = 58
};
enum class Ecn : std::uint8_t { not_ect = 0, ect1 = 1, ect0 = 2, ce = 3 };

/// IPv4 or IPv6, by the addresses. IPv4 is encoded with DF set and without options.
struct IpHeader {
  IpAddress source;
  IpAddress destination;
  IpProtocol protocol = IpProtocol::udp;
  std::uint8_t dscp = 0;
  Ecn ecn = Ecn::not_ect;
  std::uint8_t hop_limit = 64;
  std::uint32_t flow_label = 0;  ///< IPv6 only

  IpVersion version() const { return source.version(); }
  /// Takes the DSCP and the ECN bits from the low byte.
  void set_traffic_class(unsigned bits) {
    dscp = static_cast<std::uint8_t>(bits >> 2 & 0x3f);
    ecn = static_cast<Ecn>(bits & 3);
  }
  bool operator==(const IpHeader&) const = default;
};

struct IpPacket {
  IpHeader header;
  Bytes bytes;    ///< from the header to the end that the header states, so without padding
  Bytes payload;  ///< the tail of `bytes`
  std::size_t missing = 0;  ///< by how much the frame ended before that end
};

inline constexpr std::size_t ipv4_length_offset = 2;
inline constexpr std::size_t ipv4_id_offset = 4;
inline constexpr std::size_t ipv4_checksum_offset = 10;

constexpr std::size_t ip_header_size(IpVersion version) {
  return version == IpVersion::v4 ? 20 : 40;
}

constexpr EtherType ether_type(IpVersion version) {
  return version == IpVersion::v4 ? EtherType::ipv4 : EtherType::ipv6;
}

/// Writes the header into the first `ip_header_size` bytes.
void store_ip(MutableBytes packet, const IpHeader& header, std::size_t payload_size);
void append(Buffer& packet, const IpHeader& header, std::size_t payload_size);
Buffer encode_ip(const IpHeader& header, Bytes payload);

inline bool is_ipv4(Bytes packet) { return packet[0] >> 4 == 4; }
inline std::size_t ipv4_header_size(Bytes packet) { return std::size_t{4} * (packet[0] & 0xf); }

inline std::uint32_t flow_label_of(Bytes ipv6_packet) {
  return load<std::uint32_t>(ipv6_packet, 0) & 0xfffff;
}

/// The sizes that an IP header states. Both are 0 if there is no such header.
struct IpSizes {
  std::size_t header = 0;
  std::size_t packet = 0;
};

// These three fill in a header, and the fourth a packet. A decoder on a packet path fills in its
// result where it lies. Copying a header whose single bytes were just written stalls the CPU for
// longer than all the rest takes.

inline IpSizes decode_ipv4_header(IpHeader& header, Bytes bytes) {
  if (bytes.size() < 20 || bytes[0] >> 4 != 4) return {};
  const auto header_size = ipv4_header_size(bytes);
  const auto size = load<std::size_t, 2>(bytes, ipv4_length_offset);
  if (header_size < 20 || header_size > std::min(size, bytes.size())) return {};
  std::construct_at(&header.source, bytes.subspan(12, 4));
  std::construct_at(&header.destination, bytes.subspan(16, 4));
  header.protocol = load<IpProtocol>(bytes, 9);
  header.hop_limit = bytes[8];
  header.flow_label = 0;
  header.set_traffic_class(bytes[1]);
  return {.header = header_size, .packet = size};
}

inline IpSizes decode_ipv6_header(IpHeader& header, Bytes bytes) {
  if (bytes.size() < 40 || bytes[0] >> 4 != 6) return {};
  const auto first_word = load<std::uint32_t>(bytes, 0);
  std::construct_at(&header.source, bytes.subspan(8, 16));
  std::construct_at(&header.destination, bytes.subspan(24, 16));
  header.protocol = load<IpProtocol>(bytes, 6);
  header.hop_limit = bytes[7];
  header.flow_label = flow_label_of(bytes);
  header.set_traffic_class(first_word >> 20);
  return {.header = 40, .packet = 40 + load<std::size_t, 2>(bytes, 4)};
}

inline IpSizes decode_ip_header(IpHeader& header, EtherType type, Bytes bytes) {
  if (type == EtherType::ipv4) [[likely]]
    return decode_ipv4_header(header, bytes);
  return type == EtherType::ipv6 ? decode_ipv6_header(header, bytes) : IpSizes();
}

/// Returns whether it could.
inline bool decode_ip_into(IpPacket& packet, EtherType type, Bytes bytes) {
  const auto sizes = decode_ip_header(packet.header, type, bytes);
  if (sizes.header == 0) return false;
  packet.bytes = bytes.first(std::min(sizes.packet, bytes.size()));
  packet.payload = packet.bytes.subspan(sizes.header);
  packet.missing = sizes.packet - packet.bytes.size();
  return true;
}

std::optional<IpPacket> decode_ip(const EthernetFrame& frame);
/// By the version in its first byte.
std::optional<IpPacket> decode_ip_packet(Bytes packet);

/// Of IPv4.
inline bool is_fragment(const IpPacket& packet) {
  return packet.header.version() == IpVersion::v4 &&
         (load<std::uint16_t>(packet.bytes, 6) & 0x3fff) != 0;
}
/// Such a fragment has no header of the next protocol.
inline bool is_later_fragment(const IpPacket& packet) {
  return is_fragment(packet) && (load<std::uint16_t>(packet.bytes, 6) & 0x1fff) != 0;
}
/// Takes a packet with its whole IPv4 header.
inline bool ipv4_checksum_ok(Bytes packet) {
  constexpr auto fixed_size = ip_header_size(IpVersion::v4);
  // RFC 1071: to add in one's complement is to add modulo 0xffff, in either byte order.
  std::uint64_t sum = 0;
  const auto add_word = [&](std::size_t offset) {
    std::uint32_t word = 0;
    __builtin_memcpy(&word, &packet[offset], sizeof word);
    sum += word;
  };
#pragma GCC unroll 5
  for (std::size_t offset = 0; offset < fixed_size; offset += 4) add_word(offset);
  for (auto offset = fixed_size; offset < ipv4_header_size(packet); offset += 4) add_word(offset);
  return sum % 0xffff == 0;
}
/// True for IPv6, which has none.
inline bool header_checksum_ok(const IpPacket& packet) {
  return packet.header.version() == IpVersion::v6 || ipv4_checksum_ok(packet.bytes);
}

/// For an IPv4 header, after it was changed.
void set_ipv4_checksum(MutableBytes header);

void set_traffic_class(MutableBytes packet, std::uint8_t dscp, Ecn ecn);

/// Cuts a packet to at most `size` bytes and gives it another DSCP, as a trimming switch does.
void trim_packet(Buffer& packet, std::size_t size, std::uint8_t dscp, bool keeps_length);
/// Sets the ECN bits to CE, as a congested router does. False if the packet is Not-ECT.
bool mark_congestion(MutableBytes packet);

/// Takes one from the hop limit, as a router does. False if it has run out.
bool decrement_hop_limit(MutableBytes packet);

/// The one's complement sum of RFC 1071, not yet inverted. Parts must start at even offsets.
std::uint16_t ones_sum(Bytes bytes, std::uint64_t start = 0);

/// That sum over the pseudo-header and `payload`: 0xffff if the checksum inside is right.
std::uint16_t transport_sum(const IpHeader& header, Bytes payload);

}  // namespace wireproof
