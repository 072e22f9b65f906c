#include "checkers/integrity.h"

#include <cstring>

#include "harness/history/stream_frame.h"

namespace wireproof {
namespace {

const char* find_roce_damage(const IpPacket& packet, const UdpDatagram& datagram,
                             const FlowIdentity& flow, const Tag& tag) {
  if (stored_icrc(packet.bytes) != compute_icrc(packet.bytes)) return "a wrong iCRC";
  const auto bth = decode_bth(datagram);
  const bool same =
      bth && bth->destination_qp == flow.queue_pair && bth->psn == flow.first_psn + tag.sequence;
  return same ? nullptr : "a changed BTH";
}

}  // namespace

const char* find_damage(const StreamPlan& plan, const IpPacket& packet, const UdpDatagram& datagram,
                        const Tag& tag) {
  const auto& format = plan.format;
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
  return format.has_bth() ? find_roce_damage(packet, datagram, flow, tag) : nullptr;
}

}  // namespace wireproof
