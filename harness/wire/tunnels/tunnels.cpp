#include "harness/wire/tunnels/tunnels.h"

#include <bit>

#include "harness/wire/ip/udp.h"
#include "harness/wire/srv6/srv6.h"

namespace wireproof {
namespace {

constexpr int most_tunnels = 8;

constexpr EtherType mpls{0x8847};
constexpr EtherType bridged_ethernet{0x6558};
constexpr EtherType erspan_1_or_2{0x88be};
constexpr EtherType erspan_3{0x22eb};

constexpr IpProtocol mpls_in_ip{137};
constexpr IpProtocol ethernet_in_ip{143};

enum UdpPort : std::uint16_t {
  gre_in_udp = 4754,
  vxlan = 4789,
  vxlan_gpe = 4790,
  geneve = 6081,
  mpls_in_udp = 6635,
  linux_vxlan = 8472,
  tzsp = 37008
};

/// Says what a tunnel's headers hold.
struct Content {
  enum class Kind { none, cut, ethernet, typed };
  Kind kind = Kind::none;
  Bytes bytes;
  EtherType type{};           ///< This is for `typed` content alone.
  std::uint32_t network = 0;  ///< It is the VNI, key or label, or 0.
  bool is_mirror = false;
};

constexpr Content no_tunnel;
constexpr Content cut_tunnel{.kind = Content::Kind::cut};

/// Returns what follows `size` bytes of header, given its EtherType.
Content after(Bytes header, std::size_t size, EtherType type, std::uint32_t network = 0) {
  if (header.size() < size) return cut_tunnel;
  const auto kind = type == bridged_ethernet ? Content::Kind::ethernet : Content::Kind::typed;
  return {.kind = kind, .bytes = header.subspan(size), .type = type, .network = network};
}

Content mirrored_after(Bytes header, std::size_t size, std::uint32_t network = 0) {
  auto content = after(header, size, bridged_ethernet, network);
  content.is_mirror = true;
  return content;
}

/// RFC 3032 and RFC 4385: only the first four bits after the labels tell IP from a pseudowire.
Content open_mpls(Bytes stack) {
  constexpr std::size_t entry_size = 4;
  constexpr std::uint32_t bottom_of_stack = 0x100;
  constexpr std::uint32_t entropy_indicator = 7;
  std::uint32_t service_label = 0;
  std::uint32_t previous = 0;
  for (bool is_last = false; !is_last; stack = stack.subspan(entry_size)) {
    if (stack.size() <= entry_size) return cut_tunnel;
    const auto entry = load<std::uint32_t>(stack, 0);
    const auto label = entry >> 12;
    if (label != entropy_indicator && previous != entropy_indicator) service_label = label;
    previous = label;
    is_last = (entry & bottom_of_stack) != 0;
  }
  const auto version = stack[0] >> 4;
  if (version == 4) return after(stack, 0, EtherType::ipv4, service_label);
  if (version == 6) return after(stack, 0, EtherType::ipv6, service_label);
  const bool has_control_word = stack[0] == 0 && stack.size() > 1 && stack[1] == 0;
  return after(stack, has_control_word ? entry_size : 0, bridged_ethernet, service_label);
}

/// RFC 2784, RFC 2890, and the three types of ERSPAN.
Content open_gre(Bytes gre) {
  constexpr unsigned has_checksum = 0x80;
  constexpr unsigned has_key = 0x20;
  constexpr unsigned has_sequence = 0x10;
  if (gre.size() < 4) return cut_tunnel;
  const std::size_t size = 4 + 4 * std::popcount(gre[0] & (has_checksum | has_key | has_sequence));
  if (gre.size() < size) return cut_tunnel;
  const std::size_t key_offset = (gre[0] & has_checksum) != 0 ? 8 : 4;
  const auto key = (gre[0] & has_key) != 0 ? load<std::uint32_t>(gre, key_offset) : 0;
  const auto type = load<EtherType>(gre, 2);
  // RFC 7637: in NVGRE, the key's low byte differs from flow to flow.
  if (type == bridged_ethernet) return mirrored_after(gre, size, key >> 8 != 0 ? key >> 8 : key);
  // Type II has a sequence number and a header of 8 bytes. Type I has neither.
  if (type == erspan_1_or_2) return mirrored_after(gre, size + ((gre[0] & has_sequence) ? 8 : 0));
  if (type != erspan_3) return after(gre, size, type, key);
  // The last bit of type III's header announces 8 more bytes.
  if (gre.size() < size + 12) return cut_tunnel;
  return mirrored_after(gre, size + ((gre[size + 11] & 1) != 0 ? 20 : 12));
}

/// RFC 7348. The generic protocol extension adds a flag, and the next protocol in byte 3.
Content open_vxlan(Bytes header, bool is_extended) {
  constexpr unsigned has_vni = 0x08;
  constexpr unsigned has_next_protocol = 0x04;
  constexpr std::size_t size = 8;
  constexpr std::array next_types{EtherType{}, EtherType::ipv4, EtherType::ipv6, bridged_ethernet};
  if (header.size() < size) return cut_tunnel;
  const bool names_next = is_extended && (header[0] & has_next_protocol) != 0;
  if ((header[0] & has_vni) == 0 || (names_next && header[3] >= next_types.size()))
    return no_tunnel;
  const auto type = names_next ? next_types[header[3]] : bridged_ethernet;
  return after(header, size, type, load<std::uint32_t, 3>(header, 4));
}

/// RFC 8926: the first byte has the version, and the length of the options in words.
Content open_geneve(Bytes header) {
  if (header.size() < 8) return cut_tunnel;
  if (header[0] >> 6 != 0) return no_tunnel;
  return after(header, 8 + std::size_t{4} * header[0], load<EtherType>(header, 2),
               load<std::uint32_t, 3>(header, 4));
}

/// TZSP has a version, a type and a link type, and then tagged fields up to an end tag.
Content open_tzsp(Bytes header) {
  constexpr std::uint8_t padding = 0;
  constexpr std::uint8_t end = 1;
  constexpr std::uint16_t ethernet = 1;
  if (header.size() < 4) return cut_tunnel;
  if (header[0] != 1 || header[1] > 1 || load<std::uint16_t>(header, 2) != ethernet)
    return no_tunnel;
  for (std::size_t at = 4; at + 1 < header.size();) {
    if (header[at] == end) return mirrored_after(header, at + 1);
    at += header[at] == padding ? 1 : 2 + header[at + 1];
  }
  return cut_tunnel;
}

Content open_udp(Bytes udp) {
  if (udp.size() < udp_header_size) return no_tunnel;
  const auto payload = udp.subspan(udp_header_size);
  switch (load<std::uint16_t>(udp, 2)) {
    case vxlan:
    case linux_vxlan:
      return open_vxlan(payload, /*is_extended=*/false);
    case vxlan_gpe:
      return open_vxlan(payload, /*is_extended=*/true);
    case geneve:
      return open_geneve(payload);
    case gre_in_udp:
      return open_gre(payload);
    case mpls_in_udp:
      return open_mpls(payload);
    case tzsp:
      return open_tzsp(payload);
    default:
      return no_tunnel;
  }
}

Content open_next_header(const NextHeader& next) {
  if (next.protocol == IpProtocol::udp) return open_udp(next.bytes);
  if (next.protocol == IpProtocol::gre) return open_gre(next.bytes);
  if (next.protocol == IpProtocol::ipv4) return after(next.bytes, 0, EtherType::ipv4);
  if (next.protocol == IpProtocol::ipv6) return after(next.bytes, 0, EtherType::ipv6);
  if (next.protocol == ethernet_in_ip) return after(next.bytes, 0, bridged_ethernet);
  return next.protocol == mpls_in_ip ? open_mpls(next.bytes) : no_tunnel;
}

/// This quick test lets a plain packet through without decoding it. It reads the headers of UDP in
/// IPv4 without options, and of UDP in IPv6.
bool is_plain_udp(const NetworkPacket& packet) {
  const auto bytes = packet.payload;
  const bool is_v4 = packet.type == EtherType::ipv4;
  const std::size_t size = is_v4 ? 20 : 40;
  if ((!is_v4 && packet.type != EtherType::ipv6) || bytes.size() < size) return false;
  return load<IpProtocol>(bytes, is_v4 ? 9 : 6) == IpProtocol::udp &&
         (!is_v4 || bytes[0] == 0x45) && open_udp(bytes.subspan(size)).kind == Content::Kind::none;
}

enum class Step { opened, innermost, cut };

Step enter(NetworkPacket& packet, const Content& content) {
  if (content.kind == Content::Kind::cut) return Step::cut;
  if (content.network != 0) packet.network = mix_in(packet.network, content.network);
  // A mirror may cut what it copies, and few say so. With a key, it is more likely an overlay.
  if (content.is_mirror && content.network == 0) packet.most_cut = unknown_cut;
  if (content.kind == Content::Kind::ethernet)
    return open_ethernet(packet, content.bytes) ? Step::opened : Step::cut;
  if (!packet.ethernet.empty())
    packet.ethernet = {packet.ethernet.data(), content.bytes.data() + content.bytes.size()};
  packet.type = content.type;
  packet.payload = content.bytes;
  return Step::opened;
}

Step open_one(NetworkPacket& packet, Depth depth) {
  if (packet.type == mpls && depth == Depth::tunnels)
    return enter(packet, open_mpls(packet.payload));
  if (is_plain_udp(packet)) return Step::innermost;
  const auto ip = packet.ip();
  if (!ip || is_later_fragment(*ip)) return Step::innermost;
  const auto next = after_routing_headers(*ip);
  const auto content = next ? open_next_header(*next) : cut_tunnel;
  if (content.kind == Content::Kind::none || (depth == Depth::mirrors && !content.is_mirror))
    return Step::innermost;

  const bool is_srv6 = next && ip->header.version() == IpVersion::v6 &&
                       next->protocol != IpProtocol::udp && next->protocol != IpProtocol::gre;
  if (is_srv6) packet.srv6 = ip->bytes;
  packet.is_directly_in_srv6 = is_srv6 && next->protocol != mpls_in_ip;
  packet.hop = mix_in(packet.hop, ip->header.hop_limit);
  // A cut may have taken a pad or an FCS too, which are no part of what the tunnel holds.
  packet.most_cut = is_fragment(*ip) ? unknown_cut : std::min(packet.most_cut, ip->missing);
  return enter(packet, content);
}

}  // namespace

bool open_tunnels(NetworkPacket& packet, Depth depth) {
  auto step = Step::opened;
  for (int opened = 0; step == Step::opened && opened < most_tunnels; ++opened)
    step = open_one(packet, depth);
  return step != Step::cut;
}

std::optional<NetworkPacket> unwrap(LinkType link, Bytes frame, Depth depth) {
  auto packet = open_link(link, frame);
  if (packet && !open_tunnels(*packet, depth)) packet.reset();
  return packet;
}

}  // namespace wireproof
