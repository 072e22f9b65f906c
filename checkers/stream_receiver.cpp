#include "checkers/stream_receiver.h"

#include "checkers/integrity.h"

namespace wireproof {
namespace {

std::optional<Tag> tag_in(const UdpDatagram& datagram, Time now) {
  const bool roce = datagram.header.destination_port == roce_port;
  const bool mrc = roce && !datagram.payload.empty() &&
                   load<MrcOpcode>(datagram.payload, 0) == MrcOpcode::write_only;
  const auto offset = StreamFormat{mrc    ? Protocol::mrc
                                   : roce ? Protocol::roce
                                          : Protocol::udp}
                          .transport_size();
  if (datagram.payload.size() < offset) return std::nullopt;
  return decode_tag(datagram.payload.subspan(offset), now);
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
  const auto tag = tag_in(datagram, frame.time);
  for (auto* stream : streams_) {
    const auto& plan = stream->plan();
    if (datagram.header.destination_port != plan.format.destination_port()) continue;
    if (tag && belongs(*tag, plan)) {
      return stream->add(frame, *tag, find_damage(plan, packet, datagram, *tag));
    }
    if (!tag && has_addresses_of(packet, plan)) return stream->add_unreadable(frame);
  }
}

}  // namespace wireproof
