#pragma once

#include <string>

#include "harness/wire/ip/ip.h"

namespace wireproof {

/// What an ICMP (RFC 792) or ICMPv6 (RFC 4443) error tells the sender of a packet.
struct IcmpReport {
  enum class Kind { too_big, unreachable, time_exceeded, parameter_problem };

  Kind kind{};
  std::uint8_t code = 0;
  std::uint32_t mtu = 0;  ///< It is that of the next hop, if the packet was too big.
  IpAddress reporter;
  IpAddress destination;  ///< It is that of the packet which the error quotes.

  /// Returns words such as: ICMP "too big" with an MTU of 1500.
  std::string text() const;
  bool operator==(const IcmpReport&) const = default;
};

/// Returns nothing unless the packet is such an error, and quotes an IP header.
std::optional<IcmpReport> decode_icmp_report(const IpPacket& packet);

}  // namespace wireproof
