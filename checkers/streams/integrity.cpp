#include "checkers/streams/integrity.h"

#include <algorithm>
#include <cstring>

#include "harness/results/stream_frame.h"

namespace wireproof {
namespace {

bool has_its_headers(const StreamFormat& format, const UdpDatagram& datagram,
                     const StreamNumbers& numbers) {
  constexpr std::size_t congestion_byte = 4;
  std::array<std::uint8_t, largest_payload> room;
  const auto expected = MutableBytes(room).first(format.transport_size());
  format.protocol->write(expected, numbers);
  if (format.has_bth()) expected[congestion_byte] = datagram.payload[congestion_byte];
  return std::ranges::equal(expected, datagram.payload.first(expected.size()));
}

}  // namespace

const char* find_damage(const StreamPlan& plan, const IpPacket& packet, const UdpDatagram& datagram,
                        const Tag& tag) {
  const auto format = plan.format_of(tag);
  if (packet.bytes.size() != format.ip_size() || packet.missing != 0 ||
      packet.payload.size() != format.ip_size() - ip_header_size(format.ip) ||
      datagram.length != packet.payload.size()) {
    return "a wrong length";
  }
  if (!header_checksum_ok(packet)) return "a wrong IP checksum";
  const auto flow = flow_identity(plan.seed, tag.flow);
  if (packet.header.source != plan.ip.source || packet.header.destination != plan.ip.destination ||
      datagram.header.source_port != flow.source_port) {
    return "a changed address or port";
  }
  const auto fill = payload_fill(format.payload_size);
  const auto arrived = datagram.payload.subspan(format.transport_size() + tag_size, fill.size());
  if (std::memcmp(arrived.data(), fill.data(), fill.size()) != 0) return "a changed payload";
  // RoCE is sent without a UDP checksum.
  if ((!format.has_bth() || datagram.header.checksum != 0) &&
      transport_sum(packet.header, packet.payload) != 0xffff) {
    return "a wrong UDP checksum";
  }
  if (format.has_bth() && stored_icrc(packet.bytes) != compute_icrc(packet.bytes))
    return "a wrong iCRC";
  return has_its_headers(format, datagram, stream_numbers(flow, tag, format.payload_size))
             ? nullptr
             : "a changed transport header";
}

}  // namespace wireproof
