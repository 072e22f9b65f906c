#pragma once

#include <optional>

#include "harness/wire/ip/ip.h"

namespace wireproof {

inline constexpr std::size_t udp_header_size = 8;
inline constexpr std::size_t udp_checksum_offset = 6;

struct UdpHeader {
  std::uint16_t source_port = 0;
  std::uint16_t destination_port = 0;
  std::uint16_t checksum = 0;  ///< 0 means none
};

struct UdpDatagram {
  UdpHeader header;
  std::uint16_t length = 0;  ///< as stated, header included
  Bytes payload;             ///< to the end of the IP packet
};

/// The checksum field for a one's complement sum. A result of 0 is sent as 0xffff (RFC 768).
constexpr std::uint16_t udp_checksum(std::uint16_t sum) {
  return sum == 0xffff ? sum : static_cast<std::uint16_t>(~sum);
}

/// Writes the header of a datagram that states this `length`, header included.
inline void store_udp(MutableBytes datagram, const UdpHeader& header, std::size_t length) {
  store<2>(datagram, 0, header.source_port);
  store<2>(datagram, 2, header.destination_port);
  store<2>(datagram, 4, length);
  store<2>(datagram, udp_checksum_offset, header.checksum);
}

/// A datagram with the checksum as given.
Buffer encode_udp(const UdpHeader& header, Bytes payload);

/// An IP packet that holds a datagram with a correct checksum.
Buffer encode_udp_packet(const IpHeader& ip, UdpHeader header, Bytes payload);

std::optional<UdpDatagram> decode_udp(const IpPacket& packet);
/// As a host takes an Ethernet frame: nothing unless the checksum is right.
std::optional<std::pair<IpHeader, UdpDatagram>> decode_checked_udp(Bytes frame);

}  // namespace wireproof
