#include "generators/test_packet.h"

#include <algorithm>

#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {
namespace {

Buffer encode_as_mrc(const TestPacket& packet, Buffer payload, Bytes marker) {
  MrcDatagram datagram{{packet.ip, packet.source_port},
                       {.qp = packet.queue_pair, .psn = Psn(packet.psn)}};
  if (packet.kind == TestPacket::Kind::mrc) {
    datagram.opcode = MrcOpcode::write_only;
    datagram.has_timestamp = true;
    datagram.timestamp_type = 1;
    datagram.msn = 1;
    datagram.reth.length = static_cast<std::uint32_t>(payload.size());
    datagram.payload = std::move(payload);
    return encode_mrc(datagram);
  }
  datagram.opcode = MrcOpcode::nack;
  datagram.reason = NackReason::trimmed;
  datagram.udp_length = packet.payload_size;
  auto bytes = encode_mrc(datagram);
  // A NACK has no payload, so the marker takes the place of its entropy and ids.
  std::ranges::copy(marker, MutableBytes(bytes).last(icrc_size + 16).begin());
  store_icrc(bytes, compute_icrc(bytes));
  return bytes;
}

Buffer encode_bare(const TestPacket& packet, Bytes marker) {
  using Kind = TestPacket::Kind;
  Buffer payload(marker.begin(), marker.end());
  payload.resize(std::max(packet.payload_size, payload.size()), 0x5a);
  if (packet.kind == Kind::udp)
    return encode_udp_packet(packet.ip, {packet.source_port, packet.destination_port}, payload);
  if (packet.kind != Kind::roce) return encode_as_mrc(packet, std::move(payload), marker);
  Buffer body;
  append(body, Reth{.length = static_cast<std::uint32_t>(payload.size())});
  append(body, payload);
  return encode_roce_packet(
      packet.ip, packet.source_port,
      {.opcode = Opcode::write_only, .destination_qp = packet.queue_pair, .psn = Psn(packet.psn)},
      body);
}

}  // namespace

TestPacket TestPacket::along(const IpAddress& source, const std::vector<IpAddress>& path,
                             SrhForm form) const {
  auto packet = *this;
  packet.tunnel = encapsulate(source, path, form, encode_ip(ip, {}));
  packet.tunnel->payload.clear();
  return packet;
}

Buffer TestPacket::encode(Bytes marker) const {
  if (!tunnel) return encode_bare(*this, marker);
  auto outer = *tunnel;
  append(outer.payload, encode_bare(*this, marker));
  return encode_srv6(outer);
}

std::size_t TestPacket::size_through_tseth() const {
  return (tunnel ? encode_srv6(*tunnel).size() : 0) + ip_header_size(ip.version()) +
         udp_header_size + bth_size + meth_size + tseth_size;
}

}  // namespace wireproof
