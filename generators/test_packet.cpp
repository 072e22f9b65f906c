#include "generators/test_packet.h"

#include "harness/wire/roce.h"

namespace wireproof {
namespace {

constexpr Opcode mrc_write_only{0xca};
constexpr Opcode mrc_nack{0xdd};
constexpr std::size_t meth_and_tseth_size = 8;
constexpr std::size_t neth_size = 20;

Buffer encode_bare(const TestPacket& packet, Bytes marker) {
  using Kind = TestPacket::Kind;
  Buffer payload(marker.begin(), marker.end());
  payload.resize(std::max(packet.payload_size, payload.size()), 0x5a);
  if (packet.kind == Kind::udp) {
    return encode_udp_packet(packet.ip, {packet.source_port, packet.destination_port}, payload);
  }
  Bth bth{
      .opcode = Opcode::write_only, .destination_qp = packet.queue_pair, .psn = Psn(packet.psn)};
  Buffer body;
  if (packet.kind == Kind::trim_nack) {
    bth.opcode = mrc_nack;
    append<4>(body, 0x0100);  // the reason: trimmed
    append(body, marker);     // in place of the entropy, the queue pairs and the PSN
    body.resize(neth_size);
  } else {
    if (packet.kind == Kind::mrc) {
      bth.opcode = mrc_write_only;
      append<meth_and_tseth_size>(body, 0x0000'0001'0000'0001);  // message 1, and a timestamp of 0
    }
    append(body, Reth{.length = static_cast<std::uint32_t>(payload.size())});
    append(body, payload);
  }
  auto bytes = encode_roce_packet(packet.ip, packet.source_port, bth, body);
  const auto udp = ip_header_size(packet.ip.version());
  if (packet.kind == Kind::mrc) bytes[udp + udp_header_size + 8] |= 0x10;  // TSETH is present
  if (packet.kind == Kind::trim_nack) store<2>(bytes, udp + 4, packet.payload_size);
  if (packet.kind != Kind::roce) store_icrc(bytes, compute_icrc(bytes));
  return bytes;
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
         udp_header_size + bth_size + meth_and_tseth_size;
}

}  // namespace wireproof
