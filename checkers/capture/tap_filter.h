#pragma once

#include <unordered_map>

#include "harness/base/time.h"
#include "harness/wire/ethernet/link_layers.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// Undoes what the place of a tap adds to a capture. It finds the packets that show more than once,
/// and it numbers the tenants that use the same two addresses.
///
/// A packet is a copy if it comes again at another place: on another interface, or with other MAC
/// addresses or another hop limit. A resend comes again at a place where it has been. Where a
/// mirror or a bond shows each packet twice at one place, the habit gives the copies away.
class TapFilter {
 public:
  enum class Sight { first, copy, marked_copy };  ///< A marked copy has gained a CE mark.

  /// Sets the packet's tenant, and says whether the packet has been seen before.
  Sight take(NetworkPacket& packet, const IpPacket& ip, Time time);

 private:
  /// Holds what is known of the packets from one host to another.
  struct Direction {
    std::uint32_t packets = 0;  ///< It counts first sights.
    std::uint32_t doubled = 0;  ///< So many of those showed again soon.
    bool has_copies = false;
    std::uint16_t last_id = 0;
    bool ids_vary = false;  ///< The sender gives each transmission an IPv4 id of its own.
    Time last_nak = Time::min();
    std::uint64_t first_network = 0;  ///< This network is tenant 0, if `has_tenant_0`.
    bool has_tenant_0 = false;
    std::uint16_t last_tenant = 0;
  };
  using HostPair = std::array<Direction, 2>;

  struct Recent {
    std::uint64_t digest = 0;
    Time time;
    std::uint64_t places = 0;  ///< Each place at which it has been maps to one bit.
    std::uint32_t spot = 0;    ///< It is a hash of the interface and the hop limit.
    std::uint32_t network = 0;
    std::uint32_t number = 0;  ///< It is its place among the packets of its direction, from 1.
    std::uint16_t tenant = 0;
    bool is_marked = false;
    bool was_doubled = false;
    bool is_repeat = false;  ///< It had been sent before.
  };

  std::uint16_t tenant_of(std::uint64_t network, std::uint64_t hosts, HostPair& pair, bool way);
  static bool is_habitual_copy(const Recent& first, Time time, bool is_nak, const Direction& own,
                               const Direction& other);

  static constexpr std::size_t remembered = 8192;
  std::vector<Recent> recent_ = std::vector<Recent>(remembered);
  std::unordered_map<std::uint64_t, HostPair> pairs_;
  /// It holds each tenant but the first. The key is a hash of the hosts, the way and the network.
  std::unordered_map<std::uint64_t, std::uint16_t> tenants_;
};

/// Returns a hash of what no hop changes in a packet, which tells it from others.
std::uint64_t digest_of_packet(const IpPacket& ip);

}  // namespace wireproof
