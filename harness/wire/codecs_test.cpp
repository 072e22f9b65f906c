#include "harness/base/test_property.h"
#include "harness/wire/ip/neighbour.h"
#include "harness/wire/roce/roce.h"
#include "harness/wire/streams/tag.h"
#include "harness/wire/test_hex.h"

namespace wireproof {
namespace {

Buffer any_bytes(std::size_t size) {
  return *rc::gen::container<Buffer>(size, rc::gen::arbitrary<std::uint8_t>());
}

IpHeader any_ip() {
  const std::size_t size = any_bool() ? 4 : 16;
  return {.source = IpAddress(any_bytes(size)),
          .destination = IpAddress(any_bytes(size)),
          .dscp = any_in<std::uint8_t>(0, 63),
          .ecn = any_in(Ecn::not_ect, Ecn::ce),
          .hop_limit = any_in<std::uint8_t>(2, 255),
          .flow_label = size == 4 ? 0 : any_in(0U, 0xfffffU)};
}

Buffer any_roce_packet(const IpHeader& ip) {
  return encode_roce_packet(ip, any_in<std::uint16_t>(0, 65535), {.psn = Psn(any_in(0, 99))},
                            any_bytes(any_in(0, 40)));
}

TEST(Icrc, MatchesRealNicsAndTheIpv6Vector) {
  for (const auto* hex :
       {"45c2003c718c4000401191610a0011010a001201000012b7002800008100ffff4000011800000000000000000"
        "0000000000000000000000082fd002a",
        "450200300f8740004011890cc6120b01c6120b02cdda12b7001c00001140ffff000000120012345800000003"
        "38ee4174",
        "66a12345001c114020010db800000000000000000000000120010db8000000000000000000000002c00012b7"
        "001c00000450ffff0000001180000064616263005d33d299"}) {
    const auto packet = from_hex(hex);
    EXPECT_EQ(compute_icrc(packet), stored_icrc(packet)) << hex;
  }
}

RC_GTEST_PROP(Icrc, IgnoresWhatARouterChanges, ()) {
  auto ip = any_ip();
  const auto sent = encode_roce_packet(ip, 7, {}, {});
  ip.dscp ^= 0x3f;
  ip.ecn = Ecn::ce;
  ip.flow_label /= 2;
  auto routed = encode_roce_packet(ip, 7, {}, {});
  RC_ASSERT(decrement_hop_limit(routed));
  RC_ASSERT(compute_icrc(routed) == stored_icrc(sent));
}

RC_GTEST_PROP(Icrc, PatchingEqualsRecomputing, ()) {
  auto packet = any_roce_packet(any_ip());
  const auto first = any_in<std::size_t>(1, packet.size() - icrc_size - 2);
  const IcrcPatch patch(packet, {first, first + 1});
  store<2>(packet, first, any_in(0, 65535));
  RC_ASSERT(patch.icrc(packet) == compute_icrc(packet));
}

RC_GTEST_PROP(Codecs, ARoceFrameReadsBackAsWritten, ()) {
  const auto ip = any_ip();
  const auto body = any_bytes(any_in(0, 9));
  const Bth bth{.opcode = Opcode::write_only,
                .solicited = any_bool(),
                .mig_req = any_bool(),
                .pad_count = static_cast<std::uint8_t>(pad_for(body.size())),
                .destination_qp = any_in(0U, 0xffffffU),
                .ack_req = any_bool(),
                .psn = Psn(any_in(0U, 0xffffffU))};
  EthernetHeader link;
  if (any_bool()) link.vlan = Vlan{any_in<std::uint16_t>(1, 4094), any_in<std::uint8_t>(0, 7)};
  const auto frame =
      encode_ethernet(link, ether_type(ip.version()), encode_roce_packet(ip, 1, bth, body));

  const auto ethernet = decode_ethernet(frame).value();
  const auto packet = decode_ip(ethernet).value();
  RC_ASSERT(ethernet.header.vlan == link.vlan);
  RC_ASSERT(packet.header == ip);
  RC_ASSERT(header_checksum_ok(packet));
  RC_ASSERT(load_bth(decode_udp(packet).value().payload) == bth);
  RC_ASSERT(stored_icrc(packet.bytes) == compute_icrc(packet.bytes));
}

RC_GTEST_PROP(Codecs, ACutOrDamagedFrameIsNeverReadPastItsEnd, ()) {
  const auto ip = any_ip();
  auto whole = encode_ethernet({}, ether_type(ip.version()), any_roce_packet(ip));
  whole[any_in<std::size_t>(12, 40)] = any_in<std::uint8_t>(0, 255);
  const Buffer frame(whole.begin(), whole.begin() + any_in<long>(0, std::ssize(whole)));
  const auto link = decode_ethernet(frame);
  const auto packet = link ? decode_ip(*link) : std::nullopt;
  const auto datagram = packet ? decode_udp(*packet) : std::nullopt;
  RC_ASSERT(!NeighbourEndpoint{}.answer(frame));
  if (!datagram) return;
  RC_ASSERT(datagram->payload.data() + datagram->payload.size() <= frame.data() + frame.size());
}

RC_GTEST_PROP(Tag, ReadsBackAndShowsAnyFlippedBit, ()) {
  const Tag tag{any_in<std::uint16_t>(0, 65535), any_in<std::uint16_t>(0, 65535),
                any_in<std::uint16_t>(0, 65535), any_in(0UL, (1UL << 40) - 1),
                Time(Duration(any_in(0L, 1L << 60)))};
  Buffer payload(tag_size);
  encode_tag(tag, payload);
  RC_ASSERT(decode_tag(payload, tag.sent + 8min) == tag);
  payload[any_in<std::size_t>(0, tag_size - 1)] ^= any_in<std::uint8_t>(1, 255);
  RC_ASSERT(!decode_tag(payload, tag.sent));
}

TEST(Psn, WrapsAt24Bits) { EXPECT_EQ(Psn(0xffffff) + 2, Psn(1)); }

TEST(Neighbours, AnswerForTheirOwnAddressesOnTheirOwnVlan) {
  for (const auto& [own, other] :
       {std::pair{"198.18.0.1", "198.18.0.2"}, {"2001:2::1", "2001:2::2"}}) {
    const auto asked = IpAddress::parse(other);
    const NeighbourEndpoint asker{Mac::parse("02:00:00:00:00:01"), Vlan{7}};
    const NeighbourEndpoint owner{Mac::parse("02:00:00:00:00:02"), Vlan{7}, {asked}};
    const auto request = asker.request(IpAddress::parse(own), asked);
    EXPECT_TRUE(may_be_neighbour_message(request));
    EXPECT_EQ(asker.learn(owner.answer(request).value()).value().mac, owner.mac);
    EXPECT_FALSE(asker.answer(request));
    EXPECT_FALSE((NeighbourEndpoint{owner.mac, Vlan{8}, {asked}}.answer(request)));
  }
}

}  // namespace
}  // namespace wireproof
