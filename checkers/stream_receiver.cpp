#include "checkers/stream_receiver.h"

#include "checkers/integrity.h"

namespace wireproof {
namespace {

/// RoCE and MRC share a port, and the stragglers of one may come among the other.
std::optional<Tag> tag_in(const UdpDatagram& datagram, const StreamProtocol* protocol, Time now) {
  if (protocol->port == roce_port && !datagram.payload.empty()) {
    protocol = load<MrcOpcode>(datagram.payload, 0) == MrcOpcode::write_only ? &mrc_streams
                                                                             : &roce_streams;
  }
  if (datagram.payload.size() < protocol->header_size) return std::nullopt;
  return decode_tag(datagram.payload.subspan(protocol->header_size), now);
}

bool belongs(const Tag& tag, const StreamPlan& plan) {
  return tag.stream == plan.id && tag.flow < plan.flows && tag.phase < plan.phases &&
         tag.sent >= plan.start;
}

bool has_addresses_of(const IpPacket& packet, const StreamPlan& plan) {
  return packet.header.source == plan.ip.source && packet.header.destination == plan.ip.destination;
}

}  // namespace

void StreamReceiver::take(std::span<const RxFrame> frames) {
  for (const auto& frame : frames) {
    const auto link = decode_ethernet(frame.bytes);
    if (!link || link->header.destination != mac_ || link->header.vlan_id() != vlan_id_) continue;
    auto packet = decode_ip(*link);
    if (packet && packet->header.protocol != IpProtocol::udp) packet = tunnelled_packet(*packet);
    const auto datagram = packet ? decode_udp(*packet) : std::nullopt;
    if (datagram) sort(frame, *packet, *datagram);
  }
}

void StreamReceiver::sort(const RxFrame& frame, const IpPacket& packet,
                          const UdpDatagram& datagram) {
  for (auto* stream : streams_) {
    const auto& plan = stream->plan();
    if (datagram.header.destination_port != plan.format.destination_port()) continue;
    const auto tag = tag_in(datagram, plan.format.protocol, frame.time);
    if (tag && belongs(*tag, plan)) {
      return stream->add(frame, *tag, find_damage(plan, packet, datagram, *tag));
    }
    if (!tag && has_addresses_of(packet, plan)) return stream->add_unreadable(frame);
  }
}

}  // namespace wireproof
