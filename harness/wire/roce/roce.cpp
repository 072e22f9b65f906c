#include "harness/wire/roce/roce.h"

namespace wireproof {

void append(Buffer& buffer, const Bth& bth) {
  append<1>(buffer, static_cast<std::uint8_t>(bth.opcode));
  append<1>(buffer, (bth.solicited ? 0x80 : 0) | (bth.mig_req ? 0x40 : 0) | bth.pad_count << 4 |
                        bth.version);
  append<2>(buffer, bth.p_key);
  append<1>(buffer, bth.congestion);
  append<3>(buffer, bth.destination_qp);
  append<1>(buffer, bth.ack_req ? 0x80 : 0);
  append<3>(buffer, bth.psn.value());
}

void append(Buffer& buffer, const Reth& reth) {
  append<8>(buffer, reth.virtual_address);
  append<4>(buffer, reth.r_key);
  append<4>(buffer, reth.length);
}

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
