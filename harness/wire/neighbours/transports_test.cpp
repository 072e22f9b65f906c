#include "harness/base/test_property.h"
#include "harness/base/test_support.h"
#include "harness/wire/neighbours/uet.h"
#include "harness/wire/neighbours/unified_bus.h"
#include "harness/wire/neighbours/veroce.h"
#include "harness/wire/portals/portals_log.h"
#include "harness/wire/test_hex.h"

namespace wireproof {
namespace {

TEST(Portals, EncodesTheRecordedPut) {
  const PtlRequest put{.table = 5,
                       .bits = 0x1234,
                       .offset = 8,
                       .length = 8,
                       .header_data = 0xabcd0067,
                       .ack = PtlAck::counting,
                       .serial = 2,
                       .cookie = 4095};
  EXPECT_EQ(
      encode_portals_packet({5002, 13101},
                            encode_portals_message(put, from_hex("0001020304050607"))),
      from_hex("9fa1d6828a132d33030000000000000000000000000000006700cdab000000003412000000000000"
               "08000000000000000800000002000000ff0f000000000001050001020304050607"));
}

Buffer any_header_bytes(std::size_t size) {
  Buffer bytes(size);
  for (auto& byte : bytes) byte = any_in<std::uint8_t>(0, 255);
  return bytes;
}

RC_GTEST_PROP(Portals, WhatIsDecodedIsEncodedAlike, ()) {
  auto bytes = any_header_bytes(88);
  bytes[0] = 0;
  bytes[44] = any_in<std::uint8_t>(0, 4);
  const auto request = decode_portals_request(bytes).value();
  RC_ASSERT(decode_portals_request(encode_portals_message(request, {})) == request);
  bytes[0] = 1;
  const auto response = decode_portals_response(bytes).value();
  RC_ASSERT(decode_portals_response(encode_portals_message(response, {})) == response);
}

template <class Headers>
void assert_stable(Headers (*load_headers)(Bytes),
                   void (*store_headers)(MutableBytes, const Headers&), Bytes bytes) {
  const auto headers = load_headers(bytes);
  Buffer again(headers.size());
  store_headers(again, headers);
  RC_ASSERT(load_headers(again) == headers);
}

RC_GTEST_PROP(Neighbours, WhatIsDecodedIsEncodedAlike, ()) {
  auto bytes = any_header_bytes(any_in<std::size_t>(1, 160));
  assert_stable(load_uet, store_uet, bytes);
  bytes[0] = any_in<std::uint8_t>(0, 0x1f);
  assert_stable(load_veroce, store_veroce, bytes);
  assert_stable(load_ub, store_ub, bytes);
}

TEST(Neighbours, FieldsLieWhereTheSourcesPutThem) {
  const auto ack =
      load_uet(from_hex("4020fffe00000064000700080000000300000000000000050000000000000000"));
  EXPECT_EQ(describe(ack),
            "type=8 next=0 flags=0x20 psn=100 offset=-2 spdcid=7 dpdcid=8 sack_offset=3 sack=0x5");
  EXPECT_EQ(describe(load_veroce(from_hex("0a00ffff000000074000006400000003"))),
            "opcode=0xa qp=7 psn=100 resent=1 message=3");
  EXPECT_EQ(describe(load_ub(from_hex("82000000030000040000006460000009"))),
            "opcode=2 last=1 from=3 to=4 psn=100 status=3 message=9");
}

TEST(PortalsLog, ALineIsReadAsItIsWritten) {
  const std::string text =
      "I triggered_swap user=3 pt=5 length=4 bits=0x1 roffset=8 local=0 hdr=0x0 op=CSWAP "
      "type=INT32 value=0x7 operand=0x2 threshold=9";
  EXPECT_EQ(parse_portals_line(text).text(), text);
}

}  // namespace
}  // namespace wireproof
