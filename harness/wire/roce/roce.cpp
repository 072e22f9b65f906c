#include "harness/wire/roce/roce.h"

namespace wireproof {

void store_bth(MutableBytes bytes, const Bth& bth) {
  bytes[0] = static_cast<std::uint8_t>(bth.opcode);
  bytes[1] = static_cast<std::uint8_t>((bth.solicited ? 0x80 : 0) | (bth.mig_req ? 0x40 : 0) |
                                       bth.pad_count << 4 | bth.version);
  store<2>(bytes, 2, bth.p_key);
  store<4>(bytes, 4, unsigned{bth.congestion} << 24 | (bth.destination_qp & 0xffffff));
  store<4>(bytes, 8, (bth.ack_req ? 1U << 31 : 0) | bth.psn.value());
}

void store_reth(MutableBytes bytes, const Reth& reth) {
  store<8>(bytes, 0, reth.virtual_address);
  store<4>(bytes, 8, reth.r_key);
  store<4>(bytes, 12, reth.length);
}

void append(Buffer& buffer, const Bth& bth) { store_bth(extend(buffer, bth_size), bth); }

void append(Buffer& buffer, const Reth& reth) { store_reth(extend(buffer, reth_size), reth); }

Buffer encode_roce_packet(const IpHeader& ip, std::uint16_t source_port, Bth bth, Bytes body) {
  bth.pad_count = static_cast<std::uint8_t>(pad_for(body.size()));
  Buffer transport;
  append(transport, bth);
  append(transport, body);
  transport.resize(transport.size() + bth.pad_count + icrc_size);
  auto packet = encode_ip(ip, encode_udp({source_port, roce_port}, transport));
  store_icrc(packet, compute_icrc(packet));
  return packet;
}

}  // namespace wireproof
