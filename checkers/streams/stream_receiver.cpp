#include "checkers/streams/stream_receiver.h"

#include "checkers/streams/integrity.h"

namespace wireproof {
namespace {

/// RoCE and MRC share a port, and the stragglers of one may come among the other.
std::optional<Tag> tag_in(const UdpDatagram& datagram, const StreamProtocol* protocol, Time now) {
  if (protocol->port == roce_port && protocol->fixed.empty() && !datagram.payload.empty()) {
    protocol = load<MrcOpcode>(datagram.payload, 0) == MrcOpcode::write_only ? &mrc_streams
                                                                             : &roce_streams;
  }
  if (datagram.payload.size() < protocol->header_size) return std::nullopt;
  return decode_tag(datagram.payload.subspan(protocol->header_size), now);
}

bool has_addresses_of(const IpPacket& packet, const StreamPlan& plan) {
  return packet.header.source == plan.ip.source && packet.header.destination == plan.ip.destination;
}

}  // namespace

void StreamReceiver::expect(StreamTally& tally) {
  auto& stream = streams_.emplace_back(Stream{&tally});
  if (StreamPatch::suits(tally.plan()))
    stream.matcher = std::make_unique<StreamMatcher>(tally.plan(), tally.reads_payloads());
}

void StreamReceiver::take(std::span<const RxFrame> frames) {
  for (const auto& frame : frames) __builtin_prefetch(frame.bytes.data() + 64);
  Tag tag;
  for (const auto& frame : frames) {
    const auto known = std::ranges::find_if(streams_, [&](const Stream& stream) {
      return stream.matcher && stream.matcher->matches(frame, tag);
    });
    known != streams_.end() ? known->tally->add(frame, tag, nullptr) : decode(frame);
  }
}

void StreamReceiver::decode(const RxFrame& frame) {
  const auto link = decode_ethernet(frame.bytes);
  if (!link || link->header.destination != mac_ || link->header.vlan_id() != vlan_id_) return;
  auto packet = decode_ip(*link);
  if (packet && packet->header.protocol != IpProtocol::udp) packet = tunnelled_packet(*packet);
  const auto datagram = packet ? decode_udp(*packet) : std::nullopt;
  if (datagram) sort(frame, *packet, *datagram);
}

void StreamReceiver::sort(const RxFrame& frame, const IpPacket& packet,
                          const UdpDatagram& datagram) {
  StreamTally* addressed = nullptr;
  bool has_tag = false;
  for (const auto& [tally, matcher] : streams_) {
    const auto& plan = tally->plan();
    if (datagram.header.destination_port != plan.format.destination_port()) continue;
    const auto tag = tag_in(datagram, plan.format.protocol, frame.time);
    if (addressed == nullptr && has_addresses_of(packet, plan)) addressed = tally;
    has_tag = has_tag || tag;
    if (!tag || !belongs_to(*tag, plan)) continue;
    const auto* damage = find_damage(plan, packet, datagram, *tag);
    if (damage == nullptr && matcher)
      matcher->learn(frame.bytes, packet.payload.data() - frame.bytes.data(), *tag);
    return tally->add(frame, *tag, damage);
  }
  if (addressed != nullptr && !has_tag) addressed->add_unreadable(frame);
}

}  // namespace wireproof
