#pragma once

#include <optional>
#include <vector>

#include "harness/wire/ip/ip.h"

namespace wireproof {

struct Neighbour {
  IpAddress address;
  Mac mac;
};

/// An interface's part in ARP (RFC 826) and neighbour discovery (RFC 4861). It does no I/O.
struct NeighbourEndpoint {
  Mac mac;
  std::optional<Vlan> vlan;
  std::vector<IpAddress> addresses;

  /// A frame that asks for the MAC address of `target`, from `own`.
  Buffer request(const IpAddress& own, const IpAddress& target) const;
  /// The reply, if `frame` asks for one of this interface's addresses.
  std::optional<Buffer> answer(Bytes frame) const;
  /// Who replied, if `frame` is a reply.
  std::optional<Neighbour> learn(Bytes frame) const;
};

/// A quick test that rules out nearly every other frame.
inline bool may_be_neighbour_message(Bytes frame) {
  if (frame.size() < 42) return false;
  const std::size_t start = load<EtherType>(frame, 12) == EtherType::vlan ? 18 : 14;
  const auto type = load<EtherType>(frame, start - 2);
  return type == EtherType::arp ||
         (type == EtherType::ipv6 && load<IpProtocol>(frame, start + 6) == IpProtocol::icmpv6);
}

}  // namespace wireproof
