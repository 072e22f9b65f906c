#include "harness/wire/mrc_datagram.h"

#include <algorithm>

namespace wireproof {
namespace {

bool is_mrc_opcode(std::uint8_t opcode) { return opcode >> 5 == 6; }

/// A quick test that rules out plain RoCE and most else.
bool may_be_mrc(EtherType type, Bytes packet) {
  const bool v4 = type == EtherType::ipv4;
  if ((!v4 && type != EtherType::ipv6) || packet.size() < 40) return false;
  const auto protocol = load<IpProtocol>(packet, v4 ? 9 : 6);
  if (protocol != IpProtocol::udp) return !v4;
  const std::size_t bth = (v4 ? 4 * (packet[0] & 0xfU) : 40) + udp_header_size;
  return packet.size() > bth && is_mrc_opcode(packet[bth]);
}

/// Fills in the tunnel, and returns the packet inside it.
std::optional<IpPacket> open_tunnel(const IpPacket& outer, MrcView& view) {
  auto rest = outer.payload;
  auto protocol = outer.header.protocol;
  std::size_t first_srh = 0;
  for (; protocol == IpProtocol::routing; ++view.srh_count) {
    if (rest.size() < 8 || rest.size() < 8 * (rest[1] + std::size_t{1})) return std::nullopt;
    const auto size = 8 * (rest[1] + std::size_t{1});
    first_srh = view.srh_count == 0 ? size : first_srh;
    protocol = load<IpProtocol>(rest, 0);
    rest = rest.subspan(size);
  }
  if (protocol != IpProtocol::ipv4 && protocol != IpProtocol::ipv6) return std::nullopt;
  view.tunnel = first_srh == 0 ? SegmentPacket{outer.header}
                               : decode_srv6(outer.bytes.first(outer.bytes.size() - rest.size()));
  return decode_ip(
      {.type = protocol == IpProtocol::ipv4 ? EtherType::ipv4 : EtherType::ipv6, .payload = rest});
}

/// A trim NACK states the UDP length of what it answers, so the IP length says where it ends.
void measure_transport(const IpPacket& ip, const UdpDatagram& udp, MrcView& view) {
  const auto by_ip = ip.payload.size() + ip.missing;
  const bool trimmed_here = view.is_data() && udp.length > by_ip;
  const auto stated = (trimmed_here ? udp.length : by_ip) - udp_header_size;
  const auto overhead = view.size() + (view.is_data() ? view.pad_count : 0) + icrc_size;
  view.is_short = trimmed_here || ip.missing != 0 || stated < bth_size + icrc_size;
  view.headers_cut = udp.payload.size() < view.size();
  view.payload_size = stated - std::min(stated, overhead);
  if (!view.headers_cut)
    view.payload = udp.payload.subspan(
        view.size(), std::min(view.payload_size, udp.payload.size() - view.size()));
  if (udp.length != stated + udp_header_size && !view.is_trim_nack())
    view.length_fault = "has a UDP length that disagrees with its IP length";
  if (stated % 4 != 0) view.length_fault = "is not padded to a multiple of 4 bytes";
  if (stated < overhead) view.length_fault = "is too short for its headers";
  if (stated > overhead && view.is_known() && !view.is_data())
    view.length_fault = "is too long for its opcode";
}

}  // namespace

void MrcEnvelope::send_along(const std::vector<IpAddress>& segments, SrhForm form) {
  tunnel = encapsulate(ip.source, segments, form, encode_ip(ip, {}));
  tunnel->ip.flow_label = ip.flow_label;
  tunnel->payload.clear();
}

Buffer encode_mrc(const MrcDatagram& datagram) {
  MrcHeaders headers = datagram;
  if (!datagram.payload.empty())
    headers.pad_count = static_cast<std::uint8_t>(pad_for(datagram.payload.size()));
  Buffer udp;
  udp.reserve(datagram.true_udp_length());
  append<2>(udp, datagram.source_port);
  append<2>(udp, datagram.port);
  append<2>(udp, datagram.udp_length.value_or(datagram.true_udp_length()));
  append<2>(udp, datagram.udp_checksum);
  append(udp, headers);
  append(udp, datagram.payload);
  udp.resize(datagram.true_udp_length());
  auto packet = encode_ip(datagram.ip, udp);
  store_icrc(packet, compute_icrc(packet) ^ (datagram.intact ? 0 : 1));
  if (!datagram.tunnel) return packet;
  auto outer = *datagram.tunnel;
  append(outer.payload, packet);
  return encode_srv6(outer);
}

Buffer encode_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram) {
  return encode_ethernet(link, ether_type(datagram.outer().version()), encode_mrc(datagram));
}

MrcDatagram MrcView::datagram(std::size_t plane) const {
  return {
      *this, *this, {payload.begin(), payload.end()}, plane, length_fault == nullptr && icrc_ok()};
}

std::optional<MrcView> decode_mrc(EtherType type, Bytes packet, std::uint16_t also_port) {
  if (!may_be_mrc(type, packet)) return std::nullopt;
  const auto outer = decode_ip({.type = type, .payload = packet});
  if (!outer) return std::nullopt;
  MrcView view;
  const auto ip = outer->header.protocol == IpProtocol::udp ? outer : open_tunnel(*outer, view);
  const auto udp = ip ? decode_udp(*ip) : std::nullopt;
  if (!udp || udp->payload.size() < bth_size || !is_mrc_opcode(udp->payload[0]))
    return std::nullopt;
  const auto [source_port, port, checksum] = udp->header;
  if (port != roce_port && port != other_mrc_port && port != also_port) return std::nullopt;
  static_cast<MrcEnvelope&>(view) = {ip->header, source_port, port,
                                     checksum,   udp->length, std::move(view.tunnel)};
  static_cast<MrcHeaders&>(view) = load_mrc_headers(udp->payload);
  view.inner = ip->bytes;
  view.stale_length = outer->missing != 0;
  measure_transport(*ip, *udp, view);
  return view;
}

std::optional<MrcView> decode_mrc_frame(Bytes frame, std::uint16_t also_port) {
  const auto link = decode_ethernet(frame);
  return link ? decode_mrc(link->type, link->payload, also_port) : std::nullopt;
}

}  // namespace wireproof
