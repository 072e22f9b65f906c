#pragma once

#include "harness/wire/ip/ip.h"

// A model may leave a payload out. Such an IPv4 packet has the reserved flag set, and states the
// length that it would have.
namespace wireproof {

inline constexpr std::size_t untagged_header_size = 14;

inline bool is_hollow(Bytes packet) {
  return packet.size() >= 20 && packet[0] == 0x45 && (packet[6] & 0x80) != 0;
}

/// What an IP packet would take.
inline std::size_t full_size(Bytes packet) {
  return is_hollow(packet) ? load<std::uint16_t>(packet, 2) : packet.size();
}

inline std::size_t full_frame_size(Bytes frame) {
  return frame.size() > untagged_header_size && load<EtherType>(frame, 12) == EtherType::ipv4
             ? untagged_header_size + full_size(frame.subspan(untagged_header_size))
             : frame.size();
}

/// With 0, it makes the packet an ordinary one again.
inline void set_left_out(MutableBytes packet, std::size_t left_out) {
  store<2>(packet, 2, packet.size() + left_out);
  packet[6] = left_out != 0 ? packet[6] | 0x80 : packet[6] & 0x7f;
  set_ipv4_checksum(packet.first(20));
}

}  // namespace wireproof
