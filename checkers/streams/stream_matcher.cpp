#include "checkers/streams/stream_matcher.h"

#include <algorithm>
#include <cstring>

namespace wireproof {

StreamMatcher::StreamMatcher(const StreamPlan& plan, bool whole)
    : plan_(plan),
      whole_(whole),
      has_msn_(plan.format.protocol == &mrc_streams),
      tag_(udp_header_size + plan.format.transport_size()),
      icrc_(plan.format.ip_size() - ip_header_size(plan.format.ip) - icrc_size),
      fill_(payload_fill(plan.format.payload_size)),
      patch_(plan) {}

void StreamMatcher::learn(Bytes frame, std::size_t udp, const Tag& tag, HeaderChanges changes) {
  const auto head = udp + tag_;
  // The last block ends inside the tag. A pad, or a UDP checksum, would have to be read too.
  if (head > sizeof(Look::bytes) || pad_for(plan_.format.payload_size) != 0 ||
      load<std::uint16_t>(frame, udp + udp_checksum_offset) != 0)
    return;
  // A fabric that rewrites what the iCRC covers, and then the iCRC, makes the worked-out one wrong.
  const auto& flow = patch_.flow(tag.flow);
  if (stored_icrc(frame.subspan(udp, icrc_ + icrc_size)) !=
      patch_.icrc(flow, patch_.shared(tag), StreamPatch::psn(flow, tag.sequence)))
    return;
  std::array<std::uint8_t, sizeof(Look::mask)> mask{};
  std::fill_n(mask.begin(), head, 0xff);
  store<2>(mask, udp, 0);
  store<8>(mask, udp + StreamPatch::qp_and_psn, 0);
  if (has_msn_) store<2>(mask, udp + StreamPatch::msn, 0);
  const auto link = decode_ethernet(frame).value();
  if (link.type == EtherType::ipv6) store<3>(mask, link.header.size() + 1, 0xf00000);
  if (plan_.format.ip == IpVersion::v6 && frame[udp - 40] >> 4 == 6)
    store<3>(mask, udp - 39, 0xf00000);

  auto& look = looks_[learnt_++ % looks_.size()] = {frame.size(), udp,
                                                    (head + sizeof(Block) - 1) / sizeof(Block)};
  look.changes = changes;
  std::memcpy(look.bytes.data(), frame.data(), head);
  std::memcpy(look.mask.data(), mask.data(), mask.size());
}

inline bool StreamMatcher::Look::fits(Bytes frame) const {
  if (frame.size() != size) return false;
  Block difference{};
  for (std::size_t i = 0; i < blocks; ++i) {
    Block block;
    std::memcpy(&block, &frame[i * sizeof block], sizeof block);
    difference |= (block ^ bytes[i]) & mask[i];
  }
  return (difference[0] | difference[1]) == 0;
}

bool StreamMatcher::matches(const RxFrame& frame, Tag& tag, HeaderChanges& changes) {
  const auto* look = looks_.begin();
  while (!look->fits(frame.bytes)) {
    if (++look == looks_.end()) return false;
  }
  changes = look->changes;
  const auto udp = frame.bytes.subspan(look->udp);
  const auto first_word = load<std::uint64_t>(udp, tag_);
  const std::size_t number = first_word >> 32 & 0xffff;
  if (!shared_tag_ || (first_word ^ number << 32) != shared_.first_word ||
      load<std::uint64_t>(udp, tag_ + 8) != shared_.second_word) {
    shared_tag_ = decode_tag(udp.subspan(tag_), frame.time);
    if (shared_tag_ && !belongs_to(*shared_tag_, plan_)) shared_tag_.reset();
    if (!shared_tag_) return false;
    shared_ = patch_.shared(*shared_tag_);
  }
  if (number >= plan_.flows) return false;
  tag = *shared_tag_;
  tag.flow = static_cast<std::uint16_t>(number);
  const auto& flow = patch_.flow(number);
  const auto psn = StreamPatch::psn(flow, tag.sequence);
  if (load<std::uint16_t>(udp, tag_ + 16) != (shared_.check ^ flow.check) ||
      load<std::uint16_t>(udp, 0) != flow.source_port ||
      load<std::uint64_t>(udp, StreamPatch::qp_and_psn) != StreamPatch::qp_word(number, psn) ||
      (has_msn_ && load<std::uint16_t>(udp, StreamPatch::msn) !=
                       static_cast<std::uint16_t>(tag.sequence + 1))) {
    return false;
  }
  // With every byte as it was sent, the iCRC that they need is the one that was worked out.
  return !whole_ || (std::memcmp(&udp[tag_ + tag_size], fill_.data(), fill_.size()) == 0 &&
                     stored_icrc(udp.first(icrc_ + icrc_size)) == patch_.icrc(flow, shared_, psn));
}

}  // namespace wireproof
