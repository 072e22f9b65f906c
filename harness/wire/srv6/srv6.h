#pragma once

#include "harness/wire/ip/ip.h"

namespace wireproof {

/// The segment routing header of RFC 8754, as it stands, well formed or not.
struct Srh {
  std::uint8_t segments_left = 0;
  std::uint8_t last_entry = 0;
  std::uint8_t flags = 0;
  std::uint16_t tag = 0;
  std::vector<IpAddress> segments;  ///< entry 0 is the final one
  Buffer tlvs;                      ///< all that follows them; a multiple of 8 bytes

  std::size_t size() const { return 8 + 16 * segments.size() + tlvs.size(); }
  /// A reduced header has one segment more left than it lists, which is well formed.
  bool malformed() const { return last_entry >= segments.size() || segments_left > last_entry + 1; }
  bool operator==(const Srh&) const = default;
};

/// An IPv6 packet with or without an SRH.
struct SegmentPacket {
  IpHeader ip;  ///< its protocol is that of the payload
  std::optional<Srh> srh;
  Buffer payload;

  bool holds_ip() const {
    return ip.protocol == IpProtocol::ipv4 || ip.protocol == IpProtocol::ipv6;
  }
  std::size_t size() const {
    return ip_header_size(ip.version()) + (srh ? srh->size() : 0) + payload.size();
  }
  unsigned segments_left() const { return srh ? srh->segments_left : 0; }
  bool operator==(const SegmentPacket&) const = default;
};

/// Writes the packet's `size()` bytes. Its length also counts `following` bytes after them.
void store_srv6(MutableBytes bytes, const SegmentPacket& packet, std::size_t following);
Buffer encode_srv6(const SegmentPacket& packet);
/// Nothing unless `packet` is IPv6, with all of its SRH if it has one.
std::optional<SegmentPacket> decode_srv6(Bytes packet);

/// A full SRH lists every segment. A reduced one leaves out the first, and is absent for one.
enum class SrhForm { full, reduced };

/// The headers that send a packet with the header `inner` along `path`, with its DSCP and ECN.
SegmentPacket tunnel_for(const IpHeader& inner, const IpAddress& source,
                         const std::vector<IpAddress>& path, SrhForm form);
/// The IP packet `inner`, sent along `path` with its own DSCP and ECN.
SegmentPacket encapsulate(const IpAddress& source, const std::vector<IpAddress>& path, SrhForm form,
                          Buffer inner);

/// What an IP packet carries.
struct NextHeader {
  IpProtocol protocol{};
  Bytes bytes;
};
/// Returns what follows a packet's routing headers, if any. Returns nothing if it ends within one.
std::optional<NextHeader> after_routing_headers(const IpPacket& packet);

/// Returns the last segment of an IPv6 packet: entry 0 of its SRH, or else its destination.
IpAddress final_segment(const IpPacket& packet);

/// The IP packet inside an IPv6 one, past any SRH. It points into `outer`.
std::optional<IpPacket> tunnelled_packet(const IpPacket& outer);

/// An ICMPv6 error (RFC 4443).
struct IcmpError {
  std::uint8_t type = 0;
  std::uint8_t code = 0;
  std::uint32_t pointer = 0;

  static constexpr std::uint8_t time_exceeded = 3;
  static constexpr std::uint8_t parameter_problem = 4;

  /// "ICMPv6 4/0, pointer 43"
  std::string text() const;
  bool operator==(const IcmpError&) const = default;
};

/// From `source` to the sender of the IPv6 packet `culprit`, which it quotes.
Buffer encode_icmp_error(const IpAddress& source, const IcmpError& error, Bytes culprit);
std::optional<IcmpError> decode_icmp_error(const IpPacket& packet);

}  // namespace wireproof
