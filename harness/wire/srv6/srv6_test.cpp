#include <algorithm>

#include "harness/wire/srv6/srv6.h"

#include "harness/base/test_property.h"
#include "harness/wire/ethernet/pause.h"
#include "harness/wire/ip/udp.h"
#include "harness/wire/test_hex.h"

namespace wireproof {
namespace {

IpAddress any_segment() {
  Buffer bytes(16);
  for (auto& byte : bytes) byte = any_in<std::uint8_t>(0, 255);
  return IpAddress(bytes);
}

Buffer any_inner_packet() {
  const auto address = IpAddress::parse(any_bool() ? "198.18.0.1" : "2001:2::1");
  return encode_udp_packet(
      {.source = address, .destination = address, .ecn = any_in(Ecn::not_ect, Ecn::ce)}, {1, 2},
      Buffer(any_in(0, 40)));
}

RC_GTEST_PROP(Srv6, ReadsBackAsWrittenAndYieldsItsInnerPacket, ()) {
  std::vector<IpAddress> path(any_in(1, 8));
  std::ranges::generate(path, any_segment);
  const auto inner = any_inner_packet();
  auto packet =
      encapsulate(any_segment(), path, any_bool() ? SrhForm::full : SrhForm::reduced, inner);
  if (packet.srh) packet.srh->tlvs.resize(8 * any_in(0, 3));
  const auto bytes = encode_srv6(packet);
  RC_ASSERT(decode_srv6(bytes) == packet);
  RC_ASSERT(packet.ip.destination == path.front() && packet.segments_left() == path.size() - 1);
  if (packet.srh)
    RC_ASSERT(!packet.srh->malformed() && packet.srh->segments.front() == path.back());
  RC_ASSERT(
      std::ranges::equal(tunnelled_packet(decode_ip_packet(bytes).value()).value().bytes, inner));
}

RC_GTEST_PROP(Srv6, ADamagedOrCutPacketNeverReachesPastItsBytes, ()) {
  auto bytes = encode_srv6(encapsulate(any_segment(), {any_segment(), any_segment()}, SrhForm::full,
                                       any_inner_packet()));
  for (int i = any_in(0, 3); i > 0; --i) bytes[any_in(0, 47)] = any_in<std::uint8_t>(0, 255);
  bytes.resize(any_in<std::size_t>(0, bytes.size()));
  bytes.shrink_to_fit();
  const auto packet = decode_srv6(bytes);
  if (packet) RC_ASSERT(encode_srv6(*packet).size() <= bytes.size());
}

RC_GTEST_PROP(Pause, ReadsBackAsWritten, ()) {
  Pause pause{any_in<std::uint8_t>(0, 255)};
  for (auto& time : pause.quanta) time = any_in<std::uint16_t>(0, longest_pause);
  const auto view = decode_pause(encode_pause(Mac{{2, 0, 0, 0, 0, 1}}, pause)).value();
  RC_ASSERT(view.pause == pause && view.fault == nullptr && !view.link_wide);
}

TEST(Pause, HasTheLayoutAndTheQuantumOf8021Qbb) {
  auto frame = from_hex("0180c2000001020000000001880801010008000000000000ffff");
  frame.resize(shortest_frame);
  EXPECT_EQ(encode_pause(Mac{{2, 0, 0, 0, 0, 1}}, Pause::of(8, longest_pause)), frame);
  EXPECT_NEAR(to_seconds(pause_time(longest_pause, {400e9})), 83.9e-6, 0.05e-6);
}

}  // namespace
}  // namespace wireproof
