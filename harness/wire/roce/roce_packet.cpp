#include "harness/wire/roce/roce_packet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "harness/base/count_text.h"

namespace wireproof {
namespace {

using enum OpcodeInfo::Header;

/// `bytes` are exactly the extension headers. A DETH or an XRCETH is left as zeros.
void store_extensions(MutableBytes bytes, const OpcodeInfo& kind, const RoceHeaders& headers) {
  const std::size_t at = (kind.has(deth) ? 8 : 0) + (kind.has(xrc_eth) ? 4 : 0);
  std::ranges::fill(bytes.first(at), 0);
  if (kind.has(reth)) store_reth(bytes.subspan(at), headers.reth);
  if (kind.has(aeth))
    store<4>(bytes, at, unsigned{headers.aeth.syndrome} << 24 | (headers.aeth.msn & 0xffffff));
  if (kind.has(atomic_eth)) {
    store<8>(bytes, at, headers.atomic.virtual_address);
    store<4>(bytes, at + 8, headers.atomic.r_key);
    store<8>(bytes, at + 12, headers.atomic.swap_or_add);
    store<8>(bytes, at + 20, headers.atomic.compare);
  }
  if (kind.has(atomic_ack_eth)) store<8>(bytes, at + 4, headers.original);
  if (kind.has(immediate)) store<4>(bytes, bytes.size() - 4, headers.immediate);
}

void clear_extensions(RoceHeaders& headers) {
  headers.reth = {};
  headers.aeth = {};
  headers.atomic = {};
  headers.original = 0;
  headers.immediate = 0;
}

/// Describes what lies between the IP header and UDP.
struct Layout {
  const char* fault = nullptr;
  bool fragment = false;
  Bytes udp;  ///< It is empty if the packet has no UDP header.
};

Layout ipv4_layout(const IpPacket& ip) {
  constexpr unsigned dont_fragment = 0x4000;
  constexpr unsigned more_fragments = 0x2000;
  constexpr unsigned fragment_offset = 0x1fff;
  const unsigned flags = load<std::uint16_t>(ip.bytes, 6);
  if (ip.header.protocol != IpProtocol::udp || (flags & fragment_offset) != 0) return {};
  if ((flags & more_fragments) != 0) [[unlikely]]
    return {.fault = "is a fragment", .fragment = true, .udp = ip.payload};
  if (ipv4_header_size(ip.bytes) != ip_header_size(IpVersion::v4)) [[unlikely]]
    return {.fault = "has IP options", .udp = ip.payload};
  return {.fault = (flags & dont_fragment) != 0 ? nullptr : "lacks DF", .udp = ip.payload};
}

Layout ipv6_layout(const IpPacket& ip) {
  constexpr std::uint8_t hop_by_hop = 0;
  constexpr std::uint8_t fragment = 44;
  constexpr std::uint8_t destination_options = 60;
  Layout layout{.udp = ip.payload};
  auto next = static_cast<std::uint8_t>(ip.header.protocol);
  while (layout.udp.size() >= 8 &&
         (next == hop_by_hop || next == fragment || next == destination_options)) {
    const auto header = layout.udp;
    if (next == fragment && load<std::uint16_t>(header, 2) >> 3 != 0) return {};
    const std::size_t size = next == fragment ? 8 : 8 + 8 * header[1];
    next = header[0];
    layout = {.fault = "has an IPv6 extension header",
              .fragment = true,
              .udp = header.subspan(std::min(size, header.size()))};
  }
  return next == static_cast<std::uint8_t>(IpProtocol::udp) ? layout : Layout();
}

/// `transport` is what is there of the packet from its BTH on.
void load_transport(Bytes transport, RoceView& view) {
  auto& headers = view.headers;
  headers.bth = load_bth(transport);
  const auto& kind = headers.kind();
  const auto stated = transport.size() + view.ip.missing;
  const auto start = bth_size + kind.header_size;
  const auto overhead = start + headers.bth.pad_count + icrc_size;
  view.icrc_known = view.ip.missing == 0 && stated >= bth_size + icrc_size;
  view.length_fault = nullptr;
  view.payload_size = stated - overhead;
  if (stated < overhead) [[unlikely]] {
    view.length_fault = "is too short for its headers, pad and iCRC";
    view.payload_size = 0;
  } else if (stated % 4 != 0) [[unlikely]] {
    view.length_fault = "is not padded to a multiple of 4 bytes";
  }
  clear_extensions(headers);
  view.headers_cut = transport.size() < start;
  if (view.headers_cut) [[unlikely]] {
    view.payload = {};
    return;
  }
  view.payload = {transport.data() + start, std::min(view.payload_size, transport.size() - start)};
  if (kind.headers != 0) load_extension_headers(transport, headers);
}

[[gnu::noinline]] bool decode_roce_v1_into(RoceView& view, Bytes payload) {
  const auto& ip = view.ip;
  if (!decode_ip_into(view.ip, EtherType::ipv6, payload)) return false;
  if (ip.payload.size() < bth_size || ip.header.protocol != IpProtocol{0x1b}) return false;
  view.udp.reset();
  view.ip_fault = nullptr;
  load_transport(ip.payload, view);
  return true;
}

std::string describe_nak(const Aeth& nak) {
  if (nak.is_rnr()) return fmt::format("RNR NAK, wait code {}", nak.code());
  constexpr std::array names{"sequence error", "invalid request", "remote access error",
                             "remote operational error"};
  const std::size_t index = nak.syndrome - psn_sequence_error;
  return fmt::format("NAK {:#04x} ({})", nak.syndrome,
                     index < names.size() ? names[index] : "reserved");
}

}  // namespace

RoceView::RoceView() = default;

[[gnu::flatten]] void gather_roce_frame(const RocePath& path, const RocePacket& packet,
                                        FrameParts& parts) {
  const auto& kind = packet.kind();
  const auto payload = packet.body();
  const auto ip_offset = path.link.size();
  const auto udp_offset = ip_offset + ip_header_size(path.ip.version());
  const auto bth_offset = udp_offset + udp_header_size;
  parts.headers.resize(bth_offset + bth_size + kind.header_size);
  parts.payload = payload;
  parts.ip_offset = ip_offset;
  parts.spoils_icrc = false;
  parts.least_size = shortest_frame;

  const MutableBytes headers(parts.headers);
  const auto pad = pad_for(payload.size());
  const auto udp_length = headers.size() - udp_offset + payload.size() + pad + icrc_size;
  store_ethernet(headers, path.link, ether_type(path.ip.version()));
  store_ip(headers.subspan(ip_offset), path.ip, udp_length);
  store_udp(headers.subspan(udp_offset), {path.source_port, roce_port}, udp_length);
  store_bth(headers.subspan(bth_offset), packet.bth);
  store_pad_count(headers.subspan(bth_offset), pad);
  store_extensions(headers.last(kind.header_size), kind, packet);
}

Buffer encode_roce_frame(const RocePath& path, const RocePacket& packet) {
  FrameParts parts;
  gather_roce_frame(path, packet, parts);
  return parts.whole();
}

void load_extension_headers(Bytes transport, RoceHeaders& headers) {
  const auto& kind = headers.kind();
  const auto bytes = transport.subspan(bth_size, kind.header_size);
  const std::size_t at = kind.has(xrc_eth) ? 4 : 0;
  const auto u64 = [&](std::size_t offset) { return load<std::uint64_t>(bytes, at + offset); };
  const auto u32 = [&](std::size_t offset) { return load<std::uint32_t>(bytes, at + offset); };
  if (kind.has(reth)) headers.reth = {u64(0), u32(8), u32(12)};
  if (kind.has(aeth)) headers.aeth = {bytes[0], u32(0) & 0xffffff};
  if (kind.has(atomic_eth)) headers.atomic = {u64(0), u32(8), u64(12), u64(20)};
  if (kind.has(atomic_ack_eth)) headers.original = u64(4);
  if (kind.has(immediate)) headers.immediate = load<std::uint32_t>(bytes, bytes.size() - 4);
}

[[gnu::flatten]] bool decode_roce_into(RoceView& view, EtherType type, Bytes payload) {
  if (type == EtherType::roce_v1) return decode_roce_v1_into(view, payload);
  if (!decode_ip_into(view.ip, type, payload)) return false;
  const auto [fault, is_fragment, udp] =
      type == EtherType::ipv4 ? ipv4_layout(view.ip) : ipv6_layout(view.ip);
  if (udp.size() < udp_header_size + bth_size || load<std::uint16_t>(udp, 2) != roce_port)
    return false;
  auto& header = view.udp.emplace();
  header.source_port = load<std::uint16_t>(udp, 0);
  header.destination_port = roce_port;
  header.checksum = load<std::uint16_t>(udp, udp_checksum_offset);
  view.ip_fault = fault;
  const bool lengths_agree = load<std::size_t, 2>(udp, 4) == udp.size() + view.ip.missing;
  load_transport(udp.subspan(udp_header_size), view);
  if (is_fragment) [[unlikely]] {
    view.icrc_known = false;
    view.length_fault = nullptr;
  } else if (!lengths_agree) [[unlikely]] {
    view.length_fault = "has a UDP length that disagrees with its IP length";
  }
  return true;
}

std::optional<RoceView> decode_roce(EtherType type, Bytes payload) {
  std::optional<RoceView> view(std::in_place);
  if (!decode_roce_into(*view, type, payload)) view.reset();
  return view;
}

std::string describe(const RoceHeaders& headers, std::size_t payload_size) {
  constexpr std::array services{"", "UC ", "RD ", "UD ", "", "XRC ", "vendor's "};
  const auto& kind = headers.kind();
  std::string text = services.at(static_cast<std::size_t>(service_of(headers.bth.opcode)));
  if (kind.operation == Operation::unknown) {
    text += fmt::format("opcode {:#04x}", static_cast<unsigned>(headers.bth.opcode));
  } else {
    text += headers.is_nak() ? describe_nak(headers.aeth) : kind.name;
  }
  if (kind.operation == Operation::cnp) return text;
  text += fmt::format(", PSN {}", headers.psn().value());
  if (kind.has(aeth) && headers.aeth.is_ack()) text += fmt::format(", MSN {}", headers.aeth.msn);
  if (kind.operation == Operation::read) text += ", for " + count_text(headers.reth.length, "byte");
  if (kind.carries_data()) text += ", " + count_text(payload_size, "byte");
  return headers.bth.ack_req && kind.is_request() ? text + ", AckReq" : text;
}

}  // namespace wireproof
