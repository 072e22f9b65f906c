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

bool is_tunnel(EtherType type, Bytes packet) {
  constexpr std::size_t next_header_offset = 6;
  return type == EtherType::ipv6 && packet.size() > next_header_offset &&
         load<IpProtocol>(packet, next_header_offset) != IpProtocol::udp;
}

/// Fills in the tunnel, and returns what an IPv6 packet holds. That is nothing unless it is IP.
[[gnu::noinline]] EthernetContent open_tunnel(Bytes packet, MrcView& view) {
  const auto decoded = decode_ip({.type = EtherType::ipv6, .payload = packet});
  if (!decoded) return {};
  const auto& outer = *decoded;
  view.stale_length = outer.missing != 0;
  auto rest = outer.payload;
  auto protocol = outer.header.protocol;
  std::size_t first_srh = 0;
  for (; protocol == IpProtocol::routing; ++view.srh_count) {
    if (rest.size() < 8 || rest.size() < 8 * (rest[1] + std::size_t{1})) return {};
    const auto size = 8 * (rest[1] + std::size_t{1});
    first_srh = view.srh_count == 0 ? size : first_srh;
    protocol = load<IpProtocol>(rest, 0);
    rest = rest.subspan(size);
  }
  if (protocol != IpProtocol::ipv4 && protocol != IpProtocol::ipv6) return {};
  view.tunnel = first_srh == 0 ? SegmentPacket{outer.header}
                               : decode_srv6(outer.bytes.first(outer.bytes.size() - rest.size()));
  return {.type = protocol == IpProtocol::ipv4 ? EtherType::ipv4 : EtherType::ipv6,
          .payload = rest};
}

/// Returns what is wrong with the lengths of a packet that states `stated` bytes from its BTH on,
/// and needs `overhead` bytes beside its payload. Returns null if nothing is.
const char* fault_in_lengths(const MrcView& view, std::size_t stated, std::size_t overhead) {
  if (!view.is_data() && stated > overhead && view.is_known()) return "is too long for its opcode";
  if (stated < overhead) return "is too short for its headers";
  if (stated % 4 != 0) return "is not padded to a multiple of 4 bytes";
  // A trim NACK states the UDP length of what it answers, and the reason may have been cut off.
  const bool may_be_trim_nack =
      view.is_trim_nack() || (view.is(MrcOpcode::nack) && view.headers_cut);
  if (view.udp_length != stated + udp_header_size && !may_be_trim_nack)
    return "has a UDP length that disagrees with its IP length";
  return nullptr;
}

/// `transport` is what is there of the packet from its BTH on. The IP length says where it ends,
/// unless a trim has corrected that.
void measure_transport(Bytes transport, std::size_t udp_length, MrcView& view) {
  const auto by_ip = udp_header_size + transport.size() + view.missing;
  const bool trimmed_here = view.is_data() && udp_length > by_ip;
  const auto stated = (trimmed_here ? udp_length : by_ip) - udp_header_size;
  const auto headers_size = view.size();
  const auto overhead = headers_size + (view.is_data() ? view.pad_count : 0) + icrc_size;
  view.is_short = trimmed_here || view.missing != 0 || stated < bth_size + icrc_size;
  view.corrected_length = udp_length > by_ip || (view.missing != 0 && !view.stale_length);
  view.headers_cut = transport.size() < headers_size;
  view.length_fault = fault_in_lengths(view, stated, overhead);
  view.payload_size = stated - std::min(stated, overhead);
  if (view.headers_cut) return;
  view.payload = {transport.data() + headers_size,
                  std::min(view.payload_size, transport.size() - headers_size)};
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
  store_mrc_headers(headers.subspan(bth_offset), datagram);
  if (!payload.empty()) store_pad_count(headers.subspan(bth_offset), pad_for(payload.size()));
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

[[gnu::flatten]] void gather_mrc_frame(const EthernetHeader& link, const MrcDatagram& datagram,
                                       FrameParts& parts) {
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

bool MrcView::icrc_ok(PendingCopy* copy) const {
  return !is_short && compute_icrc(inner, copy) == stored_icrc(inner);
}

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

[[gnu::flatten]] bool decode_mrc_into(MrcView& view, EtherType type, Bytes packet,
                                      std::uint16_t also_port) {
  EthernetContent content{type, packet};
  const bool is_tunnelled = is_tunnel(type, packet);
  if (is_tunnelled) content = open_tunnel(packet, view);
  const auto sizes = decode_ip_header(view.ip, content.type, content.payload);
  if (sizes.header == 0 || view.ip.protocol != IpProtocol::udp) return false;
  const auto inner = content.payload.first(std::min(sizes.packet, content.payload.size()));
  const auto udp = inner.subspan(sizes.header);
  if (udp.size() < udp_header_size + bth_size || !is_mrc_opcode(udp[udp_header_size])) return false;
  const auto port = load<std::uint16_t>(udp, 2);
  if (port != roce_port && port != other_mrc_port && port != also_port) return false;
  const auto udp_length = load<std::uint16_t>(udp, 4);
  view.inner = inner;
  view.missing = sizes.packet - inner.size();
  if (!is_tunnelled) view.stale_length = view.missing != 0;
  view.source_port = load<std::uint16_t>(udp, 0);
  view.port = port;
  view.udp_length = udp_length;
  view.udp_checksum = load<std::uint16_t>(udp, udp_checksum_offset);
  const auto transport = udp.subspan(udp_header_size);
  load_mrc_headers(transport, view);
  measure_transport(transport, udp_length, view);
  return true;
}

std::optional<MrcView> decode_mrc(EtherType type, Bytes packet, std::uint16_t also_port) {
  std::optional<MrcView> view;
  if (may_be_mrc(type, packet) && !decode_mrc_into(view.emplace(), type, packet, also_port))
    view.reset();
  return view;
}

}  // namespace wireproof
