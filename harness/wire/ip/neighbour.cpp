#include "harness/wire/ip/neighbour.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::uint64_t arp_for_ipv4_on_ethernet = 0x0001'0800'06'04;
constexpr std::uint8_t solicitation = 135;
constexpr std::uint8_t advertisement = 136;
constexpr std::uint8_t solicited_flag = 0x40;
constexpr std::uint8_t override_flag = 0x20;
constexpr std::uint8_t on_link_hop_limit = 255;

/// ARP and ND say the same things in different forms.
struct Message {
  bool is_request = false;
  Neighbour sender;
  IpAddress target;  ///< what a request asks for; whom a reply goes to
};

Buffer encode_arp(const EthernetHeader& link, const Message& message) {
  Buffer arp;
  append<6>(arp, arp_for_ipv4_on_ethernet);
  append<2>(arp, message.is_request ? 1 : 2);
  append(arp, message.sender.mac.octets);
  append(arp, message.sender.address.bytes());
  append(arp, (message.is_request ? Mac{} : link.destination).octets);
  append(arp, message.target.bytes());
  return encode_ethernet(link, EtherType::arp, arp);
}

IpAddress solicited_node_group(const IpAddress& address) {
  std::array<std::uint8_t, 16> group{0xff, 0x02, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0x01, 0xff};
  std::ranges::copy(address.bytes().last(3), group.end() - 3);
  return IpAddress(group);
}

Buffer encode_nd(EthernetHeader link, const Message& message) {
  IpHeader ip{.source = message.sender.address,
              .destination = message.target,
              .protocol = IpProtocol::icmpv6,
              .hop_limit = on_link_hop_limit};
  std::uint8_t flags = solicited_flag | override_flag;
  if (message.is_request) {
    ip.destination = solicited_node_group(message.target);
    flags = 0;
  } else if (message.target == IpAddress::parse("::")) {  // duplicate address detection
    ip.destination = IpAddress::parse("ff02::1");
    flags = override_flag;
  }
  if (ip.destination.bytes()[0] == 0xff) {
    link.destination = Mac{{0x33, 0x33}};
    std::ranges::copy(ip.destination.bytes().last(4), link.destination.octets.begin() + 2);
  }
  Buffer icmp{message.is_request ? solicitation : advertisement, 0, 0, 0, flags, 0, 0, 0};
  append(icmp, (message.is_request ? message.target : message.sender.address).bytes());
  append<2>(icmp, message.is_request ? 0x0101 : 0x0201);  // source or target link-layer address
  append(icmp, message.sender.mac.octets);
  store<2>(icmp, 2, ~transport_sum(ip, icmp));
  return encode_ethernet(link, EtherType::ipv6, encode_ip(ip, icmp));
}

Buffer encode(const EthernetHeader& link, const Message& message) {
  const bool v4 = message.target.version() == IpVersion::v4;
  return v4 ? encode_arp(link, message) : encode_nd(link, message);
}

std::optional<Message> decode_arp(Bytes arp) {
  if (arp.size() < 28 || load<std::uint64_t, 6>(arp, 0) != arp_for_ipv4_on_ethernet) {
    return std::nullopt;
  }
  const auto operation = load<std::uint16_t>(arp, 6);
  if (operation != 1 && operation != 2) return std::nullopt;
  return Message{operation == 1,
                 {IpAddress(arp.subspan(14, 4)), Mac::from(arp.subspan(8))},
                 IpAddress(arp.subspan(24, 4))};
}

/// The link-layer address option, which differs from the frame's source under VRRP.
std::optional<Mac> mac_option(Bytes options) {
  while (options.size() >= 8 && options[1] != 0) {
    if (options[0] == 1 || options[0] == 2) return Mac::from(options.subspan(2));
    options = options.subspan(std::min(options.size(), std::size_t{8} * options[1]));
  }
  return std::nullopt;
}

std::optional<Message> decode_nd(const EthernetFrame& frame) {
  const auto ip = decode_ip(frame);
  if (!ip || ip->header.version() != IpVersion::v6 || ip->header.protocol != IpProtocol::icmpv6) {
    return std::nullopt;
  }
  const auto icmp = ip->payload;
  if (icmp.size() < 24 || ip->header.hop_limit != on_link_hop_limit ||
      transport_sum(ip->header, icmp) != 0xffff) {
    return std::nullopt;
  }
  const IpAddress subject(icmp.subspan(8, 16));
  const auto mac = mac_option(icmp.subspan(24)).value_or(frame.header.source);
  if (icmp[0] == solicitation) return Message{true, {ip->header.source, mac}, subject};
  if (icmp[0] == advertisement) return Message{false, {subject, mac}, ip->header.destination};
  return std::nullopt;
}

std::optional<Message> decode(Bytes bytes, const std::optional<Vlan>& vlan) {
  const auto frame = decode_ethernet(bytes);
  if (!frame || frame->header.vlan_id() != (vlan ? vlan->id : 0)) return std::nullopt;
  return frame->type == EtherType::arp ? decode_arp(frame->payload) : decode_nd(*frame);
}

}  // namespace

Buffer NeighbourEndpoint::request(const IpAddress& own, const IpAddress& target) const {
  return encode({broadcast_mac, mac, vlan}, {true, {own, mac}, target});
}

std::optional<Buffer> NeighbourEndpoint::answer(Bytes frame) const {
  const auto asked = decode(frame, vlan);
  if (!asked || !asked->is_request || std::ranges::count(addresses, asked->target) == 0) {
    return std::nullopt;
  }
  return encode({asked->sender.mac, mac, vlan},
                {false, {asked->target, mac}, asked->sender.address});
}

std::optional<Neighbour> NeighbourEndpoint::learn(Bytes frame) const {
  const auto message = decode(frame, vlan);
  if (!message || message->is_request) return std::nullopt;
  return message->sender;
}

}  // namespace wireproof
