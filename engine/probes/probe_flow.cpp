#include "engine/probes/probe_flow.h"

namespace wireproof {

Buffer ProbeFlow::packet(std::uint32_t sequence) const {
  auto varied = plan.packet;
  if (plan.vary) plan.vary(varied, sequence);
  auto numbered = marker;
  append<4>(numbered, sequence);
  return varied.encode(numbered);
}

Buffer ProbeFlow::frame(std::uint32_t sequence) const {
  const auto bytes = packet(sequence);
  const auto header = decode_ip_packet(bytes).value().header;
  auto tagged = link;
  if (tagged.vlan) tagged.vlan->priority = class_selector(header.dscp);
  return encode_ethernet(tagged, ether_type(header.version()), bytes);
}

void ProbeFlow::stop() {
  plan.count = static_cast<std::uint32_t>(sent.size());
  if (load != nullptr) load->stop();
}

BitRate ProbeFlow::sent_rate() const {
  if (sent.empty()) return {};
  const auto span = sent.back().time - sent.front().time + interval;
  return {static_cast<double>(sent.size()) * wire_bits(frame_size) / to_seconds(span)};
}

EvidenceFrame cite(const ReceivedFrame& received, const std::string& comment) {
  return {.interface = received.port,
          .time = received.time,
          .bytes = received.frame,
          .length = received.size,
          .comment = comment};
}

EvidenceFrame cite(const ProbeFlow& flow, std::uint32_t sequence, const std::string& comment) {
  const auto frame = flow.frame(sequence);
  return {.interface = flow.from->name,
          .time = flow.sent.at(sequence).time,
          .bytes = frame,
          .length = frame.size(),
          .comment = comment};
}

Frames cite_both(const ProbeFlow& flow, const ReceivedFrame& received) {
  return {cite(flow, received.sequence), cite(received)};
}

}  // namespace wireproof
