#include "harness/wire/ip/ip.h"

#include <algorithm>

namespace wireproof {
namespace {

constexpr std::uint16_t dont_fragment = 0x4000;

/// Adds the carries of a one's complement sum back in.
std::uint16_t fold_sum(std::uint64_t sum) {
  while (sum > 0xffff) sum = (sum & 0xffff) + (sum >> 16);
  return static_cast<std::uint16_t>(sum);
}

}  // namespace

void store_ip(MutableBytes packet, const IpHeader& header, std::size_t payload_size) {
  const unsigned traffic_class = header.dscp << 2 | static_cast<unsigned>(header.ecn);
  const auto protocol = static_cast<std::uint8_t>(header.protocol);
  if (header.version() == IpVersion::v4) {
    std::array<std::uint32_t, 5> words{
        (0x4500 | traffic_class) << 16 | static_cast<std::uint16_t>(20 + payload_size),
        dont_fragment, unsigned{header.hop_limit} << 24 | protocol << 16,
        load<std::uint32_t>(header.source.bytes(), 0),
        load<std::uint32_t>(header.destination.bytes(), 0)};
    // Summing the words before they are stored spares the CPU a wait for its own stores.
    const auto sum = std::uint64_t{words[0]} + words[1] + words[2] + words[3] + words[4];
    words[2] |= static_cast<std::uint16_t>(~fold_sum(sum));
#pragma GCC unroll 5
    for (std::size_t i = 0; i < words.size(); ++i) store<4>(packet, 4 * i, words[i]);
  } else {
    store<4>(packet, 0, 6U << 28 | traffic_class << 20 | header.flow_label);
    store<2>(packet, 4, payload_size);
    store<2>(packet, 6, protocol << 8 | header.hop_limit);
    copy_bytes({header.source.bytes().data(), 16}, &packet[8]);
    copy_bytes({header.destination.bytes().data(), 16}, &packet[24]);
  }
}

void append(Buffer& packet, const IpHeader& header, std::size_t payload_size) {
  store_ip(extend(packet, ip_header_size(header.version())), header, payload_size);
}

Buffer encode_ip(const IpHeader& header, Bytes payload) {
  Buffer packet;
  packet.reserve(ip_header_size(header.version()) + payload.size());
  append(packet, header, payload.size());
  append(packet, payload);
  return packet;
}

std::optional<IpPacket> decode_ip(const EthernetFrame& frame) {
  std::optional<IpPacket> packet(std::in_place);
  if (!decode_ip_into(*packet, frame.type, frame.payload)) packet.reset();
  return packet;
}

std::optional<IpPacket> decode_ip_packet(Bytes packet) {
  const bool is_v4 = !packet.empty() && is_ipv4(packet);
  return decode_ip({.type = is_v4 ? EtherType::ipv4 : EtherType::ipv6, .payload = packet});
}

void set_ipv4_checksum(MutableBytes header) {
  store<2>(header, ipv4_checksum_offset, 0);
  store<2>(header, ipv4_checksum_offset, ~ones_sum(header));
}

void set_traffic_class(MutableBytes packet, std::uint8_t dscp, Ecn ecn) {
  const unsigned traffic_class = dscp << 2 | static_cast<unsigned>(ecn);
  if (is_ipv4(packet)) {
    packet[1] = static_cast<std::uint8_t>(traffic_class);
    set_ipv4_checksum(packet.first(ipv4_header_size(packet)));
  } else {
    store<2>(packet, 0, (load<std::uint16_t>(packet, 0) & 0xf00fU) | traffic_class << 4);
  }
}

void trim_packet(Buffer& packet, std::size_t size, std::uint8_t dscp, bool keeps_length) {
  const auto header = decode_ip_packet(packet).value().header;
  const bool v4 = header.version() == IpVersion::v4;
  packet.resize(std::min(packet.size(), size));
  if (!keeps_length) store<2>(packet, v4 ? 2 : 4, packet.size() - (v4 ? 0 : 40));
  set_traffic_class(packet, dscp, header.ecn);
}

bool mark_congestion(MutableBytes packet) {
  const bool v4 = is_ipv4(packet);
  const std::uint8_t ecn_bits = v4 ? 0x03 : 0x30;
  if ((packet[1] & ecn_bits) == 0) return false;
  packet[1] |= ecn_bits;
  if (v4) set_ipv4_checksum(packet.first(ipv4_header_size(packet)));
  return true;
}

bool decrement_hop_limit(MutableBytes packet) {
  const bool v4 = is_ipv4(packet);
  auto& hop_limit = packet[v4 ? 8 : 7];
  if (hop_limit <= 1) return false;
  --hop_limit;
  if (v4) set_ipv4_checksum(packet.first(ipv4_header_size(packet)));
  return true;
}

std::uint16_t ones_sum(Bytes bytes, std::uint64_t start) {
  using Words [[gnu::vector_size(16)]] = std::uint32_t;
  // The sum does not depend on the byte order, but for a last swap (RFC 1071). No packet is long
  // enough to overflow a lane.
  Words lanes{};
  std::size_t offset = 0;
  for (Words words; offset + sizeof words <= bytes.size(); offset += sizeof words) {
    __builtin_memcpy(&words, &bytes[offset], sizeof words);
    lanes += (words & 0xffff) + (words >> 16);
  }
  auto sum = start + ((std::uint64_t{lanes[0]} + lanes[1] + lanes[2] + lanes[3]) << 8);
  for (; offset + 4 <= bytes.size(); offset += 4) sum += load<std::uint32_t>(bytes, offset);
  for (; offset < bytes.size(); ++offset) sum += bytes[offset] << (offset % 2 == 0 ? 8 : 0);
  return fold_sum(sum);
}

std::uint16_t transport_sum(const IpHeader& header, Bytes payload) {
  const auto rest = payload.size() + static_cast<std::uint8_t>(header.protocol);
  return ones_sum(payload,
                  ones_sum(header.source.bytes(), ones_sum(header.destination.bytes(), rest)));
}

}  // namespace wireproof
