#include "checkers/streams/stream_matcher.h"

#include <algorithm>
#include <cstring>

#include "checkers/streams/payload_comparer.h"
#include "harness/base/packet_loop.h"

namespace wireproof {
namespace {

using Block [[gnu::vector_size(32)]] = std::uint64_t;

/// No built-in protocol has a longer header. A template may, since its tag comes last.
constexpr std::size_t longest_transport_header = 64;

}  // namespace

StreamMatcher::StreamMatcher(const StreamPlan& plan, bool whole)
    : plan_(plan),
      whole_(whole),
      head_size_(udp_header_size +
                 std::min(plan.format.transport_size(), longest_transport_header)),
      fill_size_(plan.format.payload_size - tag_size),
      patch_(plan) {
  if (plan.format.has_bth()) {
    icrc_offset_ = plan.format.ip_size() - ip_header_size(plan.format.ip) - icrc_size;
    pad_mask_ = (1U << 8 * pad_for(plan.format.payload_size)) - 1;
  }
  add_template_body();
}

void StreamMatcher::add_template_body() {
  const auto fixed = plan_.format.protocol->fixed;
  for (auto start = head_size_; start < patch_.tag_offset();) {
    auto end = start;
    while (end < patch_.tag_offset() && !patch_.varies_at(end)) ++end;
    if (end != start)
      template_body_.push_back({start, fixed.subspan(start - udp_header_size, end - start)});
    start = end + 1;
  }
}

/// With every other byte as it was sent, the iCRC or checksum that they need is the one worked out.
inline bool StreamMatcher::has_its_fields(Bytes datagram, const Tag& tag,
                                          std::uint32_t& icrc) const {
  const auto payload = datagram.subspan(patch_.tag_offset());
  const auto term = patch_.term_of_sending(tag) ^ patch_.term_of_sequence(tag);
  const auto check = patch_.tag_check(tag.flow, term);
  if (load<std::uint16_t>(payload, tag_check_offset) != check ||
      load<std::uint16_t>(datagram, 0) != patch_.source_port(tag.flow))
    return false;
  std::uint32_t difference = 0;
  const auto compare_word = [&](std::size_t offset, std::uint32_t value, std::uint32_t mask) {
    difference |= (load<std::uint32_t>(datagram, offset) ^ value) & mask;
  };
  const auto sum = patch_.visit_header(tag.flow, tag.sequence, compare_word);
  if (difference != 0) return false;
  icrc = StreamPatch::icrc(sum, term);
  return patch_.has_icrc() || load<std::uint16_t>(datagram, udp_checksum_offset) ==
                                  patch_.udp_checksum(sum, TagWords::in(payload), check);
}

inline bool StreamMatcher::has_its_payload(Bytes datagram, std::uint32_t icrc,
                                           const std::uint8_t* next) const {
  for (const auto& [offset, bytes] : template_body_) {
    if (!has_bytes(datagram.subspan(offset, bytes.size()), bytes.data(), next + offset))
      return false;
  }
  const auto fill_offset = patch_.tag_offset() + tag_size;
  if (fill_size_ != 0 && !has_fill(datagram.subspan(fill_offset, fill_size_), next + fill_offset))
    return false;
  if (!patch_.has_icrc()) return true;
  const auto last_word = load<std::uint32_t>(datagram, icrc_offset_ - sizeof pad_mask_);
  return (last_word & pad_mask_) == 0 &&
         stored_icrc(datagram.first(icrc_offset_ + icrc_size)) == icrc;
}

void StreamMatcher::learn(Bytes frame, std::size_t udp, const Tag& tag, HeaderChanges changes) {
  const auto head = udp + head_size_;
  if (head > longest_head) return;
  // A fabric may give RoCE a UDP checksum, or rewrite what the iCRC covers and then the iCRC.
  // Neither can be worked out.
  if (plan_.format.has_bth() && load<std::uint16_t>(frame, udp + udp_checksum_offset) != 0) return;
  const auto datagram = frame.subspan(udp);
  std::uint32_t icrc = 0;
  if (!has_its_fields(datagram, tag, icrc) || !has_its_payload(datagram, icrc, datagram.data()))
    return;
  auto& look = looks_[learnt_++ % looks_.size()];
  look = {.size = frame.size(), .udp = udp, .last_block = head - sizeof(Block), .changes = changes};
  copy_bytes(frame.first(head), look.bytes.data());
  auto& mask = look.mask;
  std::fill_n(mask.begin(), head, 0xff);
  for (std::size_t offset = 0; offset < head_size_; ++offset) {
    if (patch_.varies_at(offset)) mask[udp + offset] = 0;
  }
  const auto link = decode_ethernet(frame).value();
  if (link.type == EtherType::ipv6) store<3>(mask, link.header.size() + 1, 0xf00000);
  if (plan_.format.ip == IpVersion::v6 && frame[udp - 40] >> 4 == 6)
    store<3>(mask, udp - 39, 0xf00000);
}

inline bool StreamMatcher::Look::fits(Bytes frame) const {
  if (frame.size() != size) return false;
  Block difference{};
  const auto compare_block = [&](std::size_t offset) {
    Block arrived;
    Block learnt;
    Block compared;
    std::memcpy(&arrived, &frame[offset], sizeof(Block));
    std::memcpy(&learnt, &bytes[offset], sizeof(Block));
    std::memcpy(&compared, &mask[offset], sizeof(Block));
    difference |= (arrived ^ learnt) & compared;
  };
  compare_block(0);
  for (auto offset = sizeof(Block); offset < last_block; offset += sizeof(Block))
    compare_block(offset);
  compare_block(last_block);
  difference |= __builtin_shufflevector(difference, difference, 2, 3, 0, 1);
  return (difference[0] | difference[1]) == 0;
}

WIREPROOF_PACKET_LOOP std::size_t StreamMatcher::count_intact(std::span<const RxFrame> frames,
                                                              const Look& look,
                                                              Tag* __restrict tags) const {
  const auto time = frames.front().time;
  auto* tag = tags;
  for (const auto& frame : frames) {
    if (!look.fits(frame.bytes) || frame.time != time) break;
    const auto datagram = frame.bytes.subspan(look.udp);
    TagWords::in(datagram.subspan(patch_.tag_offset())).read_into(*tag, time);
    if (!belongs_to(*tag, plan_) || tag->phase != tags->phase) break;
    std::uint32_t icrc = 0;
    if (!has_its_fields(datagram, *tag, icrc)) break;
    const auto next = (&frame == &frames.back() ? frame : (&frame)[1]).bytes;
    if (whole_ && !has_its_payload(datagram, icrc, next.data() + look.udp)) break;
    ++tag;
  }
  return tag - tags;
}

bool StreamMatcher::match(std::span<const RxFrame> frames, Run& run) const {
  frames = frames.first(std::min(frames.size(), run.tags.size()));
  for (const auto& look : looks_) {
    run.size = count_intact(frames, look, run.tags.data());
    run.changes = look.changes;
    if (run.size != 0) return true;
  }
  return false;
}

}  // namespace wireproof
