#pragma once

#include <optional>

#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

enum class LinkType { ethernet, linux_cooked, linux_cooked_v2, raw_ip };

/// What a captured frame holds inside its link header, VLAN tags and mirror encapsulation.
struct NetworkPacket {
  EtherType type{};
  Bytes payload;
  Bytes ethernet;  ///< the innermost Ethernet frame, if there is one
  /// In a cooked capture, the interface and direction. A forwarded packet shows in two places.
  std::optional<std::uint32_t> place;
  std::uint16_t vlan = 0;  ///< of the innermost tag
};

/// Looks through 802.1Q, 802.1ad, ERSPAN I, II and III, and Ethernet in GRE.
std::optional<NetworkPacket> unwrap_link(LinkType link, Bytes frame);

}  // namespace wireproof
