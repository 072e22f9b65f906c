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

/// The payload is copied once.
Buffer encode_after(Buffer bytes, const MrcDatagram& datagram) {
  MrcHeaders headers = datagram;
  const auto body = datagram.body();
  if (!body.empty()) headers.pad_count = static_cast<std::uint8_t>(pad_for(body.size()));
  const auto outer = bytes.size();
  if (datagram.tunnel) append(bytes, encode_srv6(*datagram.tunnel));
  const auto inner = bytes.size();
  append(bytes, datagram.ip, datagram.true_udp_length());
  append<8>(bytes,
            std::uint64_t{datagram.source_port} << 48 | std::uint64_t{datagram.port} << 32 |
                std::uint64_t{datagram.udp_length.value_or(datagram.true_udp_length())} << 16 |
                datagram.udp_checksum);
  append(bytes, headers);
  append(bytes, body);
  bytes.resize(bytes.size() + pad_for(body.size()) + icrc_size);
  const auto packet = MutableBytes(bytes).subspan(inner);
  store_icrc(packet, compute_icrc(packet) ^ (datagram.intact ? 0 : 1));
  if (datagram.tunnel)
    store<2>(bytes, outer + 4, bytes.size() - outer - ip_header_size(IpVersion::v6));
  return bytes;
}

}  // namespace

void MrcEnvelope::send_along(const std::vector<IpAddress>& segments, SrhForm form) {
  tunnel = encapsulate(ip.source, segments, form, encode_ip(ip, {}));
  tunnel->ip.flow_label = ip.flow_label;
  tunnel->payload.clear();
}

Buffer encode_mrc(const MrcDatagram& datagram) { return encode_after({}, datagram); }

Buffer encode_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram) {
  Buffer frame;
  frame.reserve(link.size() + 2 * ip_header_size(IpVersion::v6) + datagram.true_udp_length());
  append(frame, link, ether_type(datagram.outer().version()));
  frame = encode_after(std::move(frame), datagram);
  if (frame.size() < shortest_frame) frame.resize(shortest_frame);
  return frame;
}

MrcDatagram MrcView::lend(std::size_t plane) const {
  return {*this, *this, {}, plane, length_fault == nullptr && icrc_ok(), payload};
}

MrcDatagram MrcView::datagram(std::size_t plane) const {
  auto made = lend(plane);
  append(made.payload, std::exchange(made.lent, {}));
  return made;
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
