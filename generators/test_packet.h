#pragma once

#include "harness/wire/srv6/srv6.h"

namespace wireproof {

/// A packet that a switch case sends, field by field.
struct TestPacket {
  enum class Kind {
    roce,       ///< WRITE Only
    mrc,        ///< WRITE Only with a timestamp
    trim_nack,  ///< of MRC, whose UDP length is that of the packet it answers
    udp,
  };

  IpHeader ip;
  Kind kind = Kind::roce;
  std::size_t payload_size = 1024;
  std::uint16_t source_port = 0xc000;
  std::uint16_t destination_port = 9;  ///< of plain UDP
  std::uint32_t queue_pair = 0x100;
  std::uint32_t psn = 0;
  std::optional<SegmentPacket> tunnel;  ///< its payload is what goes before the packet

  /// The same inside SRv6.
  TestPacket along(const IpAddress& source, const std::vector<IpAddress>& path, SrhForm form) const;
  /// The IP packet. Its payload starts with `marker`.
  Buffer encode(Bytes marker) const;
  /// The bytes of that packet up to the end of MRC's timestamp header.
  std::size_t size_through_tseth() const;
};

}  // namespace wireproof
