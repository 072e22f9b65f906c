#include "checkers/capture/tap_filter.h"

#include <utility>

#include "checkers/rules/flow_key.h"
#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {
namespace {

constexpr std::size_t digested_bytes = 64;
constexpr std::size_t ipv4_identification_offset = 4;
/// Each place maps to one bit of a word. This is the largest prime that fits.
constexpr std::uint64_t place_bits = 61;
constexpr std::size_t most_host_pairs = 4 * most_connections;

/// A copy on another interface or with another hop limit may have waited for a neighbour's address.
constexpr Duration longest_forwarding = 1s;
/// A copy with only other MAC addresses or tunnel headers has crossed one switch.
constexpr Duration longest_switching = 1ms;
// A copy at the same place follows within a queue's delay. Without an IPv4 id to tell, it must come
// sooner than any retransmission timer runs out, and at once until the habit has been seen.
constexpr Duration longest_queue = 5ms;
constexpr Duration shortest_timeout = 200us;
constexpr Duration idle_switch_delay = 20us;
constexpr std::uint32_t copies_to_show_habit = 4;

std::uint16_t ipv4_id_of(const IpPacket& ip) {
  if (ip.header.version() != IpVersion::v4) return 0;
  return load<std::uint16_t>(ip.bytes, ipv4_identification_offset);
}

bool is_roce_nak(const IpPacket& ip) {
  constexpr std::size_t aeth_offset = udp_header_size + bth_size;
  const auto udp = ip.payload;
  return udp.size() > aeth_offset && load<Opcode>(udp, udp_header_size) == Opcode::acknowledge &&
         load<std::uint16_t>(udp, 2) == roce_port && !Aeth{udp[aeth_offset]}.is_ack();
}

/// An SRv6 VPN has a function of its own, which ends its last segment. MRC has none, and uses the
/// segments to spray one connection over many paths.
std::uint64_t network_of(const NetworkPacket& packet) {
  const auto outer = decode_ip({.type = EtherType::ipv6, .payload = packet.srv6});
  if (!outer || decode_mrc(packet.type, packet.payload)) return packet.network;
  const auto segment = final_segment(*outer);
  std::uint16_t function = 0;
  for (auto end = segment.bytes().size(); function == 0 && end != 0; end -= sizeof function)
    function = load<std::uint16_t>(segment.bytes(), end - sizeof function);
  return mix_in(packet.network, function);
}

bool is_mostly(std::uint32_t part, std::uint32_t whole) { return 4UL * part >= 3UL * whole; }

}  // namespace

std::uint64_t digest_of_packet(const IpPacket& ip) {
  // A NIC may fill the UDP checksum in between two places, so that is left out.
  const auto udp = ip.payload;
  auto digest = mix_in(mix_in(1, ip.header.source), ip.header.destination);
  digest = mix_in(digest, (udp.size() + ip.missing) << 16 | ipv4_id_of(ip));
  if (udp.size() < udp_header_size) return digest;
  digest = mix_in(digest, load<std::uint32_t>(udp, 0));
  const auto end = std::min(udp.size(), digested_bytes);
  for (auto offset = udp_header_size; offset + 8 <= end; offset += 8)
    digest = mix_in(digest, load<std::uint64_t>(udp, offset));
  return mix_in(digest, load<std::uint64_t>(udp, end - 8));
}

/// The two directions of a tenant often have the same VLAN or VNI. Where they differ, as MPLS
/// labels do, the networks of each direction are numbered in the order in which they show.
std::uint16_t TapFilter::tenant_of(std::uint64_t network, std::uint64_t hosts, HostPair& pair,
                                   bool way) {
  auto& own = pair[way];
  if (own.has_tenant_0 && own.first_network == network) return 0;
  const auto key_of = [&](bool of_way) { return mix_in(mix_in(hosts, of_way), network); };
  if (const auto known = tenants_.find(key_of(way)); known != tenants_.end()) return known->second;

  const auto& other = pair[!way];
  const auto opposite = tenants_.find(key_of(!way));
  const bool is_first_of_other = other.has_tenant_0 && other.first_network == network;
  if (!own.has_tenant_0 && (opposite == tenants_.end() || is_first_of_other)) {
    own.has_tenant_0 = true;
    own.first_network = network;
    return 0;
  }
  const auto tenant = opposite != tenants_.end() ? opposite->second
                                                 : static_cast<std::uint16_t>(own.last_tenant + 1);
  own.last_tenant = std::max(own.last_tenant, tenant);
  if (tenants_.size() < most_host_pairs) tenants_[key_of(way)] = tenant;
  return tenant;
}

bool TapFilter::is_habitual_copy(const Recent& first, Time time, bool is_nak, const Direction& own,
                                 const Direction& other) {
  if (!is_mostly(own.doubled, first.number) || (first.is_repeat && !own.has_copies)) return false;
  // A responder that sends nothing but one NAK, again and again, has no such habit.
  if (is_nak && !own.ids_vary && !is_mostly(2 * other.doubled, other.packets)) return false;
  if (own.ids_vary) return time - first.time < longest_queue;
  const bool is_likely = own.doubled > copies_to_show_habit || own.last_id != 0;
  return time - first.time < (is_likely ? shortest_timeout : idle_switch_delay) &&
         other.last_nak < first.time;
}

TapFilter::Sight TapFilter::take(NetworkPacket& packet, const IpPacket& ip, Time time) {
  const auto from = mix_in(1, ip.header.source);
  const auto to = mix_in(1, ip.header.destination);
  const bool way = from < to;
  const auto hosts = mix_in(mix_in(1, std::min(from, to)), std::max(from, to));
  auto& pair = pairs_[pairs_.size() < most_host_pairs || pairs_.contains(hosts) ? hosts : 0];
  auto& own = pair[way];
  const auto network = packet.srv6.empty() ? packet.network : network_of(packet);

  const auto digest = digest_of_packet(ip);
  // An SRv6 packet that carries no transport is judged for its SRH, which each hop makes anew.
  const bool is_datagram = ip.header.protocol == IpProtocol::udp;
  const auto spot = mix_in(mix_in(1, packet.interface), is_datagram ? ip.header.hop_limit : 0);
  const auto place = std::uint64_t{1} << mix_in(spot, is_datagram ? packet.hop : 0) % place_bits;
  const bool is_nak = is_roce_nak(ip);
  const Recent sight{.digest = digest,
                     .time = time,
                     .places = place,
                     .spot = static_cast<std::uint32_t>(spot >> 32),
                     .network = static_cast<std::uint32_t>(network >> 32),
                     .number = own.packets + 1,
                     .is_marked = ip.header.ecn == Ecn::ce};
  auto& first = recent_[(digest >> 32) % remembered];
  // The same bytes in another network, with no router or interface between, are another tenant's.
  const bool is_same = first.digest == digest && time - first.time < longest_forwarding &&
                       (first.network == sight.network || first.spot != sight.spot);
  if (is_same && !packet.is_sample) {
    const auto delay = time - first.time;
    const bool is_soon = delay < (own.ids_vary ? longest_queue : shortest_timeout);
    if (is_soon && !std::exchange(first.was_doubled, true)) ++own.doubled;
    const bool is_elsewhere =
        (first.places & place) == 0 && (first.spot != sight.spot || delay < longest_switching);
    if (is_elsewhere || (is_datagram && is_habitual_copy(first, time, is_nak, own, pair[!way]))) {
      first.places |= place;
      own.has_copies = true;
      const bool gains_mark = sight.is_marked && !std::exchange(first.is_marked, true);
      packet.tenant = first.tenant;
      return gains_mark ? Sight::marked_copy : Sight::copy;
    }
  }
  const auto id = ipv4_id_of(ip);
  if (own.packets++ != 0 && id != own.last_id) own.ids_vary = true;
  own.last_id = id;
  if (is_nak) own.last_nak = time;
  first = sight;
  first.is_repeat = is_same;
  packet.tenant = first.tenant = tenant_of(network, hosts, pair, way);
  return Sight::first;
}

}  // namespace wireproof
