#include "harness/wire/ip/udp.h"

namespace wireproof {

Buffer encode_udp(const UdpHeader& header, Bytes payload) {
  Buffer datagram;
  store_udp(extend(datagram, udp_header_size), header, udp_header_size + payload.size());
  append(datagram, payload);
  return datagram;
}

Buffer encode_udp_packet(const IpHeader& ip, UdpHeader header, Bytes payload) {
  header.checksum = 0;
  auto datagram = encode_udp(header, payload);
  store<2>(datagram, udp_checksum_offset, udp_checksum(transport_sum(ip, datagram)));
  return encode_ip(ip, datagram);
}

std::optional<UdpDatagram> decode_udp(const IpPacket& packet) {
  std::optional<UdpDatagram> datagram;
  const auto bytes = packet.payload;
  if (packet.header.protocol != IpProtocol::udp || bytes.size() < udp_header_size) return datagram;
  auto& header = datagram.emplace().header;
  header.source_port = load<std::uint16_t>(bytes, 0);
  header.destination_port = load<std::uint16_t>(bytes, 2);
  header.checksum = load<std::uint16_t>(bytes, udp_checksum_offset);
  datagram->length = load<std::uint16_t>(bytes, 4);
  datagram->payload = bytes.subspan(udp_header_size);
  return datagram;
}

std::optional<std::pair<IpHeader, UdpDatagram>> decode_checked_udp(Bytes frame) {
  const auto link = decode_ethernet(frame);
  const auto packet = link ? decode_ip(*link) : std::nullopt;
  const auto datagram = packet ? decode_udp(*packet) : std::nullopt;
  if (!datagram || transport_sum(packet->header, packet->payload) != 0xffff) return std::nullopt;
  return std::pair(packet->header, *datagram);
}

}  // namespace wireproof
