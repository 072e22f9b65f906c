#include "harness/base/errors.h"
#include "harness/base/test_property.h"
#include "harness/wire/mrc/entropy.h"
#include "harness/wire/mrc/mrc_decoder.h"
#include "harness/wire/test_hex.h"

namespace wireproof {
namespace {

/// Decodes a frame, and expects its fields to encode to the same bytes.
MrcDatagram round_trip(const Buffer& frame) {
  auto datagram = decode_mrc_frame(frame).value().datagram(0);
  EXPECT_TRUE(datagram.intact);
  EXPECT_EQ(encode_mrc_frame(decode_ethernet(frame).value().header, datagram), frame);
  return datagram;
}

TEST(Mrc, ReproducesAWrite) {
  const auto write = round_trip(from_hex(
      "020000000002020000000001080045020050000040004011b697c0000201c0000202c00012b7003c0000"
      "ca30ffff00000102000003e80000000100000001000000006d7263010000000d000102030405060708"
      "090a0b0c00000084dd220e"));
  EXPECT_EQ(write.opcode, MrcOpcode::write_only);
  EXPECT_EQ(write.psn, Psn(1000));
  EXPECT_EQ(write.reth, (Reth{0x100000000, 0x6d726301, 13}));
  EXPECT_EQ(write.payload.size(), 13U);
}

TEST(Mrc, ReproducesANackWithTheLengthOfItsTrim) {
  const auto nack = round_trip(from_hex(
      "020000000001020000000002080045c00040000040004011b5e9c0000202c0000201d00012b7042c0000"
      "dd00ffff00000101000003ec000001000000c00001010102000003ec2000000066db8824"));
  EXPECT_TRUE(nack.is_trim_nack());
  EXPECT_EQ(nack.udp_length, 1068);
  EXPECT_EQ(nack.nack_psn, Psn(1004));
}

TEST(Mrc, ReproducesASack) {
  const auto sack = round_trip(from_hex(
      "020000000101020000000102080045c00050000040004011b5d9c0000202c0000201d00112b7003c0000"
      "dc00ffff00000101000003eb000000020000c00101010102000003eb00000000000000000000000500"
      "00000100000016cb5e3ebf"));
  EXPECT_EQ(sack.trigger(), Psn(1005));
  EXPECT_EQ(sack.bitmap, 5U);
  EXPECT_EQ(sack.out_of_order, 1);
  EXPECT_EQ(sack.received_bytes, 22U);
}

TEST(Mrc, ReproducesAnAckBehindAnSrh) {
  const auto ack = round_trip(from_hex(
      "02000000000102000000000286dd6c0a0100005c2b40fcbbbb00000200000000000000000000fcbbbb00"
      "0001000000000000000000002902040000000000fcbbbb000001000000000000000000006c0a010000"
      "1c114020010db800000000000000000000000220010db8000000000000000000000001d00012b7001c"
      "0000d100ffff00000101000003ec1f0000015eb426be"));
  EXPECT_EQ(ack.aeth, (Aeth{0x1f, 1}));
  EXPECT_TRUE(ack.tunnel.value().srh);
}

MrcDatagram any_datagram() {
  auto noise =
      *rc::gen::container<Buffer>(64, rc::gen::resize(100, rc::gen::arbitrary<std::uint8_t>()));
  noise[0] = *rc::gen::element<std::uint8_t>(0xc6, 0xc7, 0xc8, 0xc9, 0xca, 0xcb, 0xd1, 0xd8, 0xd9,
                                             0xdc, 0xdd, 0xde);
  noise[1] &= 0xcf;  // no pad
  const auto address = IpAddress::parse(any_bool() ? "198.18.0.1" : "2001:2::1");
  MrcDatagram datagram{{{address, address}}, load_mrc_headers(noise)};
  datagram.payload.assign(datagram.is_data() ? 4 * any_in(0, 64) : 0, 7);
  return datagram;
}

RC_GTEST_PROP(Mrc, AnyHeadersSurviveEveryEncapsulation, ()) {
  auto sent = any_datagram();
  if (const auto segments = any_in(0U, 3U); segments != 0)
    sent.send_along({segments, IpAddress::parse("fcbb::1")},
                    any_in(SrhForm::full, SrhForm::reduced));
  if (sent.tunnel) sent.outer().source = IpAddress::parse("fcbb::2");
  const auto frame = encode_mrc_frame({}, sent);
  const auto read = decode_mrc_frame(frame).value().datagram(0);
  RC_ASSERT(read.intact && read.payload == sent.payload);
  RC_ASSERT(static_cast<const MrcHeaders&>(read) == static_cast<const MrcHeaders&>(sent));
  const auto cut = decode_mrc_frame(Bytes(frame).first(any_in<std::size_t>(0, frame.size() - 5)));
  if (cut) RC_ASSERT(!cut->icrc_ok());
}

auto all_fields_of(const MrcView& view) {
  const auto place = [](Bytes bytes) { return std::pair(bytes.data(), bytes.size()); };
  return std::tuple(view.ip, view.source_port, view.port, view.udp_checksum, view.udp_length,
                    view.tunnel.has_value(), static_cast<const MrcHeaders&>(view),
                    place(view.inner), place(view.payload), view.payload_size, view.missing,
                    view.srh_count, view.is_short, view.stale_length, view.corrected_length,
                    view.headers_cut, view.length_fault);
}

RC_GTEST_PROP(MrcDecoder, NoBitOfThePacketBeforeShowsInAView, ()) {
  constexpr std::size_t longest_headers = 110;
  auto before = encode_mrc_frame({}, any_datagram());
  if (any_bool()) before.resize(any_in<std::size_t>(before.size() - 12, before.size()));
  MrcDecoder decoder(roce_port, 1);
  bool is_alike = true;
  for (std::size_t bit = 0; bit < 8 * std::min(before.size(), longest_headers); ++bit) {
    auto frame = before;
    frame[bit / 8] ^= static_cast<std::uint8_t>(1 << bit % 8);
    for (const auto& [type, packet] : {content_of(before), content_of(frame)}) {
      const auto* view = decoder.decode(type, packet);
      const auto alone = decode_mrc(type, packet);
      is_alike &= alone ? view != nullptr && all_fields_of(*view) == all_fields_of(*alone)
                        : view == nullptr;
    }
  }
  RC_ASSERT(is_alike);
}

TEST(MrcDecoder, PacketsOfOneMessageShareAShapeWhateverTheirPaths) {
  const auto address = IpAddress::parse("2001:2::1");
  MrcDatagram write{{{address, address}}, {.opcode = MrcOpcode::write_middle}, Buffer(256)};
  MrcDecoder decoder(roce_port, 1);
  const auto shape = [&] { return decoder.decode(EtherType::ipv6, encode_mrc(write))->shape; };
  const auto first = shape();
  write.psn = Psn(7);
  write.source_port = 0xc123;
  write.ip.flow_label = 5;
  write.reth.virtual_address = 256;
  EXPECT_NE(first, 0U);
  EXPECT_EQ(shape(), first);
  write.retransmit = true;
  EXPECT_NE(shape(), first);
}

TEST(Entropy, ExpandsAsTheReferenceProgramDoes) {
  EXPECT_EQ(expand_entropy({{16, 0x1000, 0x0f0f, 0, 255}, {16, 0x2000, 0x0f0f, 0, 255}}, 0x3312),
            from_hex("13032102"));
  std::vector<EntropyField> fields{{32, 0x13131313}};
  for (std::uint32_t hop = 1; hop <= 4; ++hop) fields.push_back({16, hop << 8, 0xf, 0, 15});
  EXPECT_EQ(expand_entropy(fields, 0x9b79), from_hex("131313130109020b03070409"));
  EXPECT_THROW(expand_entropy(fields, 0x19b79), InputError);
  EXPECT_THROW(require_valid({8, 0x100}), InputError);
}

}  // namespace
}  // namespace wireproof
