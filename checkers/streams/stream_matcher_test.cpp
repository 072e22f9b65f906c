#include "checkers/streams/stream_matcher.h"

#include "checkers/streams/integrity.h"
#include "harness/base/test_property.h"
#include "harness/results/test_plan.h"

namespace wireproof {
namespace {

RC_GTEST_PROP(StreamMatcher, TakesIntactFramesAndNoneThatDecodingFindsDamaged, ()) {
  const auto plan = test_plan(
      50, {any_bool() ? &roce_streams : &mrc_streams, any_bool() ? IpVersion::v4 : IpVersion::v6,
           any_bool(), 4 * any_in(5UL, 20UL)});
  const auto any_tag = [&] {
    return Tag{plan.id, any_in<std::uint16_t>(0, 49), 1, any_in(0UL, 2UL) << any_in(0, 30),
               plan.start};
  };
  StreamMatcher matcher(plan, true);
  const auto first = any_tag();
  matcher.learn(encode_stream_frame(plan, first),
                plan.format.ip_offset() + ip_header_size(plan.format.ip), first, {});
  const auto sent = any_tag();
  auto frame = encode_stream_frame(plan, sent);
  Tag found;
  HeaderChanges changes;
  RC_ASSERT(matcher.matches({frame, plan.start}, found, changes) && found == sent);

  for (auto& byte : frame) {
    const auto bit = any_in(0, 7);
    byte ^= static_cast<std::uint8_t>(1 << bit);
    if (matcher.matches({frame, plan.start}, found, changes)) {
      const auto packet = decode_ip(decode_ethernet(frame).value()).value();
      RC_ASSERT(&byte >= packet.bytes.data() && found == sent &&
                find_damage(plan, packet, decode_udp(packet).value(), sent) == nullptr);
    }
    byte ^= static_cast<std::uint8_t>(1 << bit);
  }
}

}  // namespace
}  // namespace wireproof
