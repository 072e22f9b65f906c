#include "harness/results/stream_frame.h"

#include "harness/wire/mrc/mrc_datagram.h"

namespace wireproof {
namespace {

Buffer encode_packet(const StreamPlan& plan, const Tag& tag, Bytes payload) {
  const auto flow = flow_identity(plan.seed, tag.flow);
  auto ip = plan.ip;
  ip.flow_label = flow.flow_label;
  const auto& protocol = *plan.format.protocol;
  if (&protocol != &roce_streams && &protocol != &mrc_streams) {
    Buffer body(protocol.header_size);
    protocol.write(body, stream_numbers(flow, tag, payload.size()));
    append(body, payload);
    if (!protocol.has_icrc) return encode_udp_packet(ip, {flow.source_port, protocol.port}, body);
    body.resize(body.size() + pad_for(payload.size()) + icrc_size);
    auto packet = encode_ip(ip, encode_udp({flow.source_port, protocol.port}, body));
    store_icrc(packet, compute_icrc(packet));
    return packet;
  }
  if (plan.format.protocol == &mrc_streams) {
    const auto psn = flow.first_psn + tag.sequence;
    return encode_mrc({{ip, flow.source_port},
                       {.opcode = MrcOpcode::write_only,
                        .qp = flow.queue_pair,
                        .psn = psn,
                        .msn = static_cast<std::uint16_t>(tag.sequence + 1),
                        .reth = {.length = static_cast<std::uint32_t>(payload.size())}},
                       {payload.begin(), payload.end()}});
  }
  Buffer body;
  append(body, Reth{.length = static_cast<std::uint32_t>(payload.size())});
  append(body, payload);
  const Bth bth{.opcode = Opcode::write_only,
                .mig_req = true,
                .destination_qp = flow.queue_pair,
                .psn = flow.first_psn + tag.sequence};
  return encode_roce_packet(ip, flow.source_port, bth, body);
}

}  // namespace

Buffer encode_stream_frame(const StreamPlan& plan, const Tag& tag) {
  Buffer payload(tag_size);
  encode_tag(tag, payload);
  append(payload, payload_fill(plan.format_of(tag).payload_size));
  auto packet = encode_packet(plan, tag, payload);
  if (!plan.tunnel) return encode_ethernet(plan.link, ether_type(plan.format.ip), packet);
  auto outer = *plan.tunnel;
  outer.ip.flow_label = flow_identity(plan.seed, tag.flow).flow_label;
  outer.payload = std::move(packet);
  return encode_ethernet(plan.link, EtherType::ipv6, encode_srv6(outer));
}

}  // namespace wireproof
