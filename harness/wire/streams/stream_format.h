#pragma once

#include "harness/wire/mrc/mrc.h"
#include "harness/wire/streams/stream_protocol.h"
#include "harness/wire/streams/tag.h"

namespace wireproof {

/// Where things lie in a stream's frames.
struct StreamFormat {
  const StreamProtocol* protocol = &roce_streams;
  IpVersion ip = IpVersion::v4;
  bool tagged = false;  ///< has a VLAN tag
  std::size_t payload_size = 1024;
  std::size_t outer_size = 0;  ///< of the IPv6 header and SRH around the packet, if it has them

  constexpr bool has_bth() const { return protocol->has_icrc; }
  constexpr std::uint16_t destination_port() const { return protocol->port; }
  constexpr std::size_t transport_size() const { return protocol->header_size; }
  constexpr std::size_t ip_offset() const { return (tagged ? 18 : 14) + outer_size; }
  constexpr std::size_t ip_size() const {
    return ip_header_size(ip) + udp_header_size + transport_size() + payload_size +
           (has_bth() ? pad_for(payload_size) + icrc_size : 0);
  }
  /// With the FCS, as RFC 2544 counts.
  constexpr std::size_t frame_size() const { return ip_offset() + ip_size() + fcs_size; }

  /// This format with the smallest payload that makes frames of at least `size` bytes.
  constexpr StreamFormat with_frame_size(std::size_t size) const {
    auto format = *this;
    format.payload_size = 0;
    const auto overhead = format.frame_size();
    format.payload_size = size > overhead + tag_size ? size - overhead : tag_size;
    if (has_bth()) format.payload_size += pad_for(format.payload_size);
    return format;
  }
};

}  // namespace wireproof
