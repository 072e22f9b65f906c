#include "harness/results/stream_patch.h"

namespace wireproof {
namespace {

Buffer sample_packet(const StreamPlan& plan) {
  const auto frame = encode_stream_frame(plan, {});
  const auto packet = Bytes(frame).subspan(plan.format.ip_offset(), plan.format.ip_size());
  return {packet.begin(), packet.end()};
}

std::vector<std::size_t> varying_offsets(std::size_t udp, std::size_t tag, bool has_msn) {
  std::vector<std::size_t> offsets;
  for (const auto& [first, count] : {std::pair{udp, 2UL},
                                     {udp + StreamPatch::qp_and_psn + 1, 3},
                                     {udp + StreamPatch::qp_and_psn + 5, 3},
                                     {udp + StreamPatch::msn, has_msn ? 2 : 0},
                                     {tag, tag_size}}) {
    for (std::size_t i = 0; i < count; ++i) offsets.push_back(first + i);
  }
  return offsets;
}

}  // namespace

StreamPatch::StreamPatch(const StreamPlan& plan)
    : has_msn_(plan.format.protocol == &mrc_streams),
      udp_(ip_header_size(plan.format.ip)),
      tag_(udp_ + udp_header_size + plan.format.transport_size()),
      packet_(sample_packet(plan)),
      patch_(packet_, varying_offsets(udp_, tag_, has_msn_)) {
  const auto none = terms({}, 0, 0);
  flows_.reserve(plan.flows);
  for (std::uint32_t number = 0; number < plan.flows; ++number) {
    const auto identity = flow_identity(plan.seed, static_cast<std::uint16_t>(number));
    const auto own = terms({.flow = static_cast<std::uint16_t>(number)}, identity.source_port,
                           qp_word(number, 0));
    flows_.push_back({own.icrc ^ none.icrc, identity.first_psn.value(), identity.flow_label,
                      static_cast<std::uint16_t>(own.check ^ none.check), identity.source_port});
  }
  for (std::size_t byte = 0; byte < psn_terms_.size(); ++byte) {
    for (std::uint64_t value = 0; value < 256; ++value)
      psn_terms_[byte][value] = terms({}, 0, value << (16 - 8 * byte)).icrc ^ none.icrc;
  }
}

StreamPatch::Shared StreamPatch::terms(const Tag& tag, std::uint16_t source_port,
                                       std::uint64_t qp_word) {
  store<2>(packet_, udp_, source_port);
  store<8>(packet_, udp_ + qp_and_psn, qp_word);
  if (has_msn_) store<2>(packet_, udp_ + msn, tag.sequence + 1);
  encode_tag(tag, MutableBytes(packet_).subspan(tag_));
  return {load<std::uint64_t>(packet_, tag_), load<std::uint64_t>(packet_, tag_ + 8),
          patch_.icrc(packet_), load<std::uint16_t>(packet_, tag_ + 16)};
}

StreamPatch::Shared StreamPatch::shared(const Tag& tag) {
  return terms({tag.stream, 0, tag.phase, tag.sequence, tag.sent}, 0, 0);
}

}  // namespace wireproof
