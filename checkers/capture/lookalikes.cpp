#include "checkers/capture/lookalikes.h"

#include <algorithm>

#include "harness/wire/mrc/mrc_datagram.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::uint16_t lowest_client_port = 1024;
constexpr std::uint16_t default_partition = 0x7fff;
constexpr IpProtocol tcp{6};
/// UnifiedBus has the port 4792, Ultra Ethernet 4793 and veRoCE this one.
constexpr std::uint16_t last_neighbour_port = 4794;
constexpr std::size_t bytes_searched = 256;
/// A frame may end with a pad, an FCS, a timestamp or an integrity check value.
constexpr std::size_t longest_trailer = 64;

bool is_transport_port(std::uint16_t port) {
  return (port >= roce_port && port <= last_neighbour_port) || port == other_mrc_port;
}

bool follows_ip_header(Bytes bytes, std::size_t udp) {
  const auto has_header = [&](std::size_t size, unsigned version, std::size_t protocol) {
    return udp >= size && bytes[udp - size] >> 4 == version &&
           load<IpProtocol>(bytes, udp - size + protocol) == IpProtocol::udp;
  };
  return (has_header(20, 4, 9) && bytes[udp - 20] == 0x45) || has_header(40, 6, 6);
}

/// Returns whether the header of a datagram of a transport starts here.
bool starts_transport(Bytes bytes, std::size_t udp, bool snapped) {
  if (!is_transport_port(load<std::uint16_t>(bytes, udp + 2))) return false;
  const auto length = load<std::size_t, 2>(bytes, udp + 4);
  const auto rest = bytes.size() - udp;
  const bool fits = length <= rest && rest - length <= longest_trailer;
  if (length < udp_header_size + bth_size || (!fits && !snapped)) return false;
  const bool has_checksum = load<std::uint16_t>(bytes, udp + udp_checksum_offset) != 0;
  const bool is_answer = has_checksum && load<std::uint16_t>(bytes, udp) < lowest_client_port;
  return !is_answer && (follows_ip_header(bytes, udp) || (fits && !has_checksum));
}

}  // namespace

bool is_stray_datagram(const NetworkPacket& packet, const IpPacket& ip) {
  const auto udp = ip.payload;
  if (ip.header.protocol != IpProtocol::udp || udp.size() < udp_header_size) return false;
  const bool is_from_server = load<std::uint16_t>(udp, 0) < lowest_client_port;
  const bool has_checksum = load<std::uint16_t>(udp, udp_checksum_offset) != 0;
  const auto port = load<std::uint16_t>(udp, 2);
  if ((!is_from_server && !has_checksum) || (port != roce_port && port != other_mrc_port))
    return false;
  const auto size = udp.size() + ip.missing - udp_header_size;
  if (size < bth_size + icrc_size) return true;
  if (udp.size() < udp_header_size + bth_size) return is_from_server && has_checksum;
  if (ip.missing == 0 && stored_icrc(ip.bytes) == compute_icrc(ip.bytes)) return false;

  // Damage on the way seldom hits the BTH, and hardly ever in several fields.
  const auto bth = load_bth(udp.subspan(udp_header_size));
  const bool has_opcode = info(bth.opcode).operation != Operation::unknown ||
                          decode_mrc(packet.type, packet.payload).value_or(MrcView()).is_known();
  const std::array oddities{is_from_server && has_checksum,
                            !has_opcode,
                            bth.version != 0,
                            size % 4 != 0,
                            bth.destination_qp == 0,
                            (bth.p_key & default_partition) != default_partition};
  return std::ranges::count(oddities, true) >= 2;
}

bool hides_transport(const NetworkPacket& packet) {
  const auto ip = packet.ip();
  const auto protocol = ip ? ip->header.protocol : IpProtocol::udp;
  // An ICMP error quotes a packet, and a stream may carry a capture file.
  if (protocol == tcp || protocol == IpProtocol::icmp || protocol == IpProtocol::icmpv6)
    return false;
  const auto end = std::min(packet.payload.size(), bytes_searched);
  for (std::size_t udp = 0; udp + udp_header_size <= end; ++udp) {
    if (starts_transport(packet.payload, udp, packet.is_snapped())) return true;
  }
  return false;
}

bool is_cut_before_transport(const NetworkPacket& packet) {
  const bool is_ip = packet.type == EtherType::ipv4 || packet.type == EtherType::ipv6;
  if (!packet.is_snapped() || !is_ip) return false;
  const auto ip = packet.ip();
  if (!ip) return packet.payload.size() < ip_header_size(IpVersion::v6);
  if (ip->header.protocol != IpProtocol::udp || ip->missing == 0 || is_later_fragment(*ip))
    return false;
  const auto udp = ip->payload;
  if (udp.size() < udp_header_size) return true;
  return is_transport_port(load<std::uint16_t>(udp, 2)) && udp.size() < udp_header_size + bth_size;
}

}  // namespace wireproof
