#pragma once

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
  bool operator==(const IpHeader&) const = default;
};

struct IpPacket {
  IpHeader header;
  Bytes bytes;    ///< from the header to the end that the header states, so without padding
  Bytes payload;  ///< the tail of `bytes`
  std::size_t missing = 0;  ///< by how much the frame ended before that end
};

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
std::optional<IpPacket> decode_ip(const EthernetFrame& frame);
/// Does the same into a blank packet, and returns whether it could. A decoder on a packet path
/// fills in its result where it lies. Copying a header whose single bytes were just written stalls
/// the CPU for longer than all the rest takes.
bool decode_ip_into(IpPacket& packet, EtherType type, Bytes bytes);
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
/// True for IPv6, which has none.
bool header_checksum_ok(const IpPacket& packet);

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
