#include "harness/wire/mrc/mrc_datagram.h"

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

bool decode_into(MrcView& view, EtherType type, Bytes packet, std::uint16_t also_port) {
  IpPacket ip;
  if (!decode_ip_into(ip, type, packet)) return false;
  view.stale_length = ip.missing != 0;
  if (ip.header.protocol != IpProtocol::udp) {
    const auto inner = open_tunnel(ip, view);
    if (!inner) return false;
    ip = *inner;
  }
  const auto udp = decode_udp(ip);
  if (!udp || udp->payload.size() < bth_size || !is_mrc_opcode(udp->payload[0])) return false;
  view.port = udp->header.destination_port;
  if (view.port != roce_port && view.port != other_mrc_port && view.port != also_port) return false;
  view.source_port = udp->header.source_port;
  view.udp_checksum = udp->header.checksum;
  view.udp_length = udp->length;
  load_mrc_headers(udp->payload, view);
  measure_transport(ip, *udp, view);
  view.inner = ip.bytes;
  view.ip = ip.header;
  return true;
}

std::optional<MrcView> decode_likely_mrc(EtherType type, Bytes packet, std::uint16_t also_port) {
  std::optional<MrcView> view(std::in_place);
  if (!decode_into(*view, type, packet, also_port)) view.reset();
  return view;
}

/// Leaves the first `link_size` bytes of the headers to the caller.
void gather_after(std::size_t link_size, const MrcDatagram& datagram, FrameParts& parts) {
  const auto payload = datagram.body();
  const auto ip_offset = link_size + (datagram.tunnel ? datagram.tunnel->size() : 0);
  const auto udp_offset = ip_offset + ip_header_size(datagram.ip.version());
  const auto bth_offset = udp_offset + udp_header_size;
  parts.headers.resize(bth_offset + datagram.size());
  parts.payload = payload;
  parts.ip_offset = ip_offset;
  parts.spoils_icrc = !datagram.intact;

  const MutableBytes headers(parts.headers);
  const auto udp_length = datagram.true_udp_length();
  if (datagram.tunnel)
    store_srv6(headers.subspan(link_size), *datagram.tunnel, udp_offset - ip_offset + udp_length);
  store_ip(headers.subspan(ip_offset), datagram.ip, udp_length);
  store_udp(headers.subspan(udp_offset),
            {datagram.source_port, datagram.port, datagram.udp_checksum},
            datagram.udp_length.value_or(udp_length));
  if (payload.empty() || datagram.pad_count == pad_for(payload.size())) {
    store_mrc_headers(headers.subspan(bth_offset), datagram);
    return;
  }
  MrcHeaders padded = datagram;
  padded.pad_count = static_cast<std::uint8_t>(pad_for(payload.size()));
  store_mrc_headers(headers.subspan(bth_offset), padded);
}

}  // namespace

void MrcEnvelope::send_along(const std::vector<IpAddress>& segments, SrhForm form) {
  tunnel = tunnel_for(ip, ip.source, segments, form);
  tunnel->ip.flow_label = ip.flow_label;
}

Buffer encode_mrc(const MrcDatagram& datagram) {
  FrameParts parts;
  gather_after(0, datagram, parts);
  return parts.whole();
}

void gather_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram, FrameParts& parts) {
  gather_after(link.size(), datagram, parts);
  store_ethernet(parts.headers, link, ether_type(datagram.outer().version()));
  parts.least_size = shortest_frame;
}

Buffer encode_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram) {
  FrameParts parts;
  gather_mrc_frame(link, datagram, parts);
  return parts.whole();
}

MrcView::MrcView() = default;

void MrcView::lend(MrcDatagram& datagram, std::size_t plane, PendingCopy* copy) const {
  datagram.intact = length_fault == nullptr && icrc_ok(copy);
  static_cast<MrcEnvelope&>(datagram) = *this;
  static_cast<MrcHeaders&>(datagram) = *this;
  datagram.plane = plane;
  datagram.payload.clear();
  datagram.lent = payload;
}

MrcDatagram MrcView::datagram(std::size_t plane) const {
  MrcDatagram made;
  lend(made, plane);
  append(made.payload, std::exchange(made.lent, {}));
  return made;
}

std::optional<MrcView> decode_mrc(EtherType type, Bytes packet, std::uint16_t also_port) {
  if (!may_be_mrc(type, packet)) return std::nullopt;
  return decode_likely_mrc(type, packet, also_port);
}

std::optional<MrcView> decode_mrc_frame(Bytes frame, std::uint16_t also_port) {
  const auto content = content_of(frame);
  return decode_mrc(content.type, content.payload, also_port);
}

}  // namespace wireproof
