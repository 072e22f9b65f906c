#include "harness/wire/roce/roce_packet.h"

#include "harness/base/test_property.h"
#include "harness/wire/ethernet/link_layers.h"
#include "harness/wire/roce/roce_decoder.h"
#include "harness/wire/test_hex.h"
#include "harness/wire/tunnels/tunnels.h"

namespace wireproof {
namespace {

const RocePath sample_path{{}, {IpAddress::parse("198.18.0.1"), IpAddress::parse("198.18.0.2")}};

/// With values only in the headers that its opcode has.
RocePacket any_packet() {
  using enum OpcodeInfo::Header;
  RocePacket packet;
  packet.bth = {.opcode = any_in(Opcode::send_first, Opcode::send_only_invalidate),
                .psn = Psn(any_in(0, 0xffffff))};
  const auto word = [] { return any_in(0U, UINT32_MAX); };
  const auto& kind = packet.kind();
  if (kind.has(reth)) packet.reth = {any_in(0UL, 1UL << 62), word(), word()};
  if (kind.has(aeth)) packet.aeth = {any_in<std::uint8_t>(0, 0x7f), word() >> 8};
  if (kind.has(atomic_eth)) packet.atomic = {word(), word(), word(), word()};
  if (kind.has(atomic_ack_eth)) packet.original = any_in(0UL, 1UL << 62);
  if (kind.has(immediate)) packet.immediate = word();
  packet.payload.assign(any_in(0, 9), 0x5a);
  packet.bth.pad_count = static_cast<std::uint8_t>(pad_for(packet.payload.size()));
  return packet;
}

RC_GTEST_PROP(RocePacket, ReadsBackAsWrittenWhateverFollowsIt, ()) {
  const auto packet = any_packet();
  auto frame = encode_roce_frame(sample_path, packet);
  frame.resize(frame.size() + any_in(0, 16), 0xee);  // an FCS, or a tap's timestamp
  const auto view = decode_roce_frame(frame).value();
  RC_ASSERT(view.packet() == packet);
  RC_ASSERT(view.icrc_ok() && view.ip_fault == nullptr && view.length_fault == nullptr);
}

RC_GTEST_PROP(RocePacket, ACutOneKeepsItsSizeAndIsNeverFaulted, ()) {
  const auto packet = any_packet();
  const auto whole = encode_roce_frame(sample_path, packet);
  const Buffer frame(whole.begin(), whole.begin() + any_in(54, 57));
  const auto view = decode_roce_frame(frame).value();
  RC_ASSERT(view.payload_size == packet.payload.size());
  RC_ASSERT(!view.icrc_known && view.length_fault == nullptr);
}

auto all_fields_of(const RoceView& view) {
  const auto place = [](Bytes bytes) { return std::pair(bytes.data(), bytes.size()); };
  const auto udp = view.udp.value_or(UdpHeader());
  return std::tuple(view.ip.header, place(view.ip.bytes), place(view.ip.payload), view.ip.missing,
                    udp.source_port, udp.destination_port, udp.checksum, view.headers,
                    view.headers_cut, view.payload_size, place(view.payload), view.ip_fault,
                    view.length_fault, view.icrc_known);
}

RC_GTEST_PROP(RoceDecoder, NoBitOfThePacketBeforeShowsInAView, ()) {
  const IpHeader over_ipv6{IpAddress::parse("2001:db8::1"), IpAddress::parse("2001:db8::2")};
  auto before = encode_roce_frame({{}, any_bool() ? sample_path.ip : over_ipv6}, any_packet());
  if (any_bool()) before.resize(any_in<std::size_t>(before.size() - 12, before.size()));
  RoceDecoder decoder;
  std::size_t repeats = 0;
  bool is_alike = true;
  for (std::size_t bit = 0; bit < 8 * before.size(); ++bit) {
    auto frame = before;
    frame[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
    for (const auto& [type, packet] : {content_of(before), content_of(frame)}) {
      const auto outcome = decoder.decode(type, packet);
      const auto alone = decode_roce(type, packet);
      if (outcome == RoceDecoder::Outcome::same_shape) ++repeats;
      is_alike &= alone ? outcome != RoceDecoder::Outcome::not_roce &&
                              all_fields_of(decoder.view()) == all_fields_of(*alone)
                        : outcome == RoceDecoder::Outcome::not_roce;
    }
  }
  RC_ASSERT(is_alike);
  const auto view = decode_roce_frame(before);
  const auto content = content_of(before);
  const bool fills_a_shape = content.payload.size() >= (content.type == EtherType::ipv4 ? 48 : 64);
  RC_ASSERT((repeats != 0) == (view && !view->headers_cut && fills_a_shape));
}

TEST(RocePacket, ReadsAConnectXAck) {
  const auto packet = from_hex(
      "450200300f8740004011890cc6120b01c6120b02cdda12b7001c00001140ffff00000012001234580000000338ee"
      "4174");
  const auto view = decode_roce(EtherType::ipv4, packet).value();
  EXPECT_EQ(describe(view.packet()), "ACK, PSN 1193048, MSN 3");
}

TEST(RocePacket, HasTheSizesOfTheAnnex) {
  const auto size_of = [](Opcode opcode, std::size_t payload) {
    return encode_roce_frame(sample_path, {{.bth = {.opcode = opcode}}, Buffer(payload)}).size();
  };
  EXPECT_EQ(size_of(Opcode::acknowledge, 0), 62);
  EXPECT_EQ(size_of(Opcode::cnp, 16), 74);
  EXPECT_EQ(size_of(Opcode::read_request, 0), 74);
  EXPECT_EQ(size_of(Opcode::write_first, 4096), 4170);
}

TEST(Aeth, WaitsAndTimeoutsFollowTheirCodes) {
  EXPECT_EQ(rnr_wait(0), 655360us);
  EXPECT_EQ(rnr_wait(1), 10us);
  EXPECT_EQ(rnr_wait(25), 61440us);
  EXPECT_EQ(rnr_wait(31), 491520us);
  EXPECT_EQ(transport_timeout(14), 67108864ns);
}

TEST(Psn, DistancesTakeTheShorterWayRound) {
  EXPECT_EQ(Psn(1) - Psn(0xfffffe), 3);
  EXPECT_EQ(Psn(0xfffffe) - Psn(1), -3);
}

TEST(LinkLayers, TwoTagsAreLookedThrough) {
  auto frame = encode_roce_frame(sample_path, {});
  frame.insert(frame.begin() + 12, {0x88, 0xa8, 0, 1, 0x81, 0, 0, 2});
  const auto packet = unwrap(LinkType::ethernet, frame).value();
  EXPECT_TRUE(decode_roce(packet.type, packet.payload).value().icrc_ok());
}

}  // namespace
}  // namespace wireproof
