#include "checkers/streams/stream_matcher.h"

#include "checkers/streams/integrity.h"
#include "checkers/streams/payload_comparer.h"
#include "harness/results/test_any_plan.h"

namespace wireproof {
namespace {

constexpr std::uint32_t matched_flows = 50;

/// A fabric may change the flow label, and whatever pads a short frame.
bool may_change(const StreamFormat& format, std::size_t offset, int bit) {
  if (offset < format.ip_offset()) return false;
  const auto in_packet = offset - format.ip_offset();
  if (in_packet >= format.ip_size()) return true;
  if (format.ip == IpVersion::v4) return false;
  return (in_packet == 1 && bit < 4) || in_packet == 2 || in_packet == 3;
}

RC_GTEST_PROP(StreamMatcher, TakesIntactFramesAndNoneWithAnyOtherBitChanged, ()) {
  const AnyPlan any(matched_flows, 500);
  const auto& plan = any.plan;
  const auto udp = plan.format.ip_offset() + ip_header_size(plan.format.ip);
  const bool whole = any_in(0, 3) != 0;
  StreamMatcher matcher(plan, whole);
  const auto first = any.any_tag(matched_flows);
  matcher.learn(encode_stream_frame(plan, first), udp, first, {});
  const auto sent = any.any_tag(matched_flows);
  auto frame = encode_stream_frame(plan, sent);
  StreamMatcher::Run run;
  const RxFrame arrived{frame, sent.sent};
  const auto matches = [&] { return matcher.match({&arrived, 1}, run); };
  RC_ASSERT(matches() && run.size == 1 && run.tags[0] == sent);
  const auto packet = decode_ip(decode_ethernet(frame).value()).value();
  RC_ASSERT(find_damage(plan, packet, decode_udp(packet).value(), sent) == nullptr);

  const auto tag = udp + udp_header_size + plan.format.transport_size();
  const auto head = std::min(tag, udp + udp_header_size + 64);
  const auto first_bit = any_in(0UL, 7UL);
  for (std::size_t offset = 0; offset < frame.size(); ++offset) {
    if (!whole && offset >= head && (offset < tag || offset >= tag + tag_size)) continue;
    const auto bit = static_cast<int>((first_bit + offset) % 8);
    frame[offset] ^= static_cast<std::uint8_t>(1 << bit);
    if (matches() != may_change(plan.format, offset, bit))
      RC_FAIL("wrong about byte " + std::to_string(offset));
    frame[offset] ^= static_cast<std::uint8_t>(1 << bit);
  }
}

RC_GTEST_PROP(PayloadComparer, FindsAnyChangedByteAtAnyAlignmentAndNoneOutside, ()) {
  const auto fill = payload_fill(tag_size + any_in(1UL, any_bool() ? 400UL : 4078UL));
  const auto start = any_in(1UL, 64UL);
  Buffer memory(start + fill.size() + 1);
  copy_bytes(fill, &memory[start]);
  const auto arrived = Bytes(memory).subspan(start, fill.size());
  for (auto offset = start - 1; offset < memory.size(); ++offset) {
    memory[offset] ^= 0x10;
    const bool is_outside = offset < start || offset == memory.size() - 1;
    if (has_fill(arrived, memory.data()) != is_outside)
      RC_FAIL("wrong about byte " + std::to_string(offset));
    if (fill.size() >= 128)
      RC_ASSERT(has_bytes_without_avx512(arrived, fill.data(), memory.data()) == is_outside);
    memory[offset] ^= 0x10;
  }
}

}  // namespace
}  // namespace wireproof
