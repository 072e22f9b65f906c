#include "generators/roce/impairments.h"

#include <gtest/gtest.h>

#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

TEST(Impairments, NameAPacketByQueuePairPsnAndRound) {
  Impairments wire({{.queue_pair = 1, .psn = 5, .round = 2}}, 1);
  RoundCounter rounds(6);
  EXPECT_FALSE(wire.choose({0, 1, false, 5, rounds.count(5)}));
  EXPECT_FALSE(wire.choose({0, 1, false, 4, rounds.count(4)}));
  EXPECT_FALSE(wire.choose({0, 1, false, 4, rounds.count(4)}));
  EXPECT_FALSE(wire.choose({0, 0, false, 5, 2}));
  EXPECT_FALSE(wire.choose({0, 1, true, 5, 2}));
  EXPECT_TRUE(wire.choose({0, 1, false, 5, rounds.count(5)}));
  EXPECT_FALSE(wire.choose({0, 1, false, 5, rounds.count(5)}));
}

TEST(Impairments, HitEveryNthOrByChance) {
  Impairments wire({{.every = 10}, {.responses = true, .probability = 0.25}}, 1);
  for (std::uint32_t psn = 0; psn < 4000; ++psn) {
    for (const bool response : {false, true}) wire.choose({0, 0, response, psn});
  }
  EXPECT_EQ(wire.hits(0), 400);
  EXPECT_NEAR(static_cast<double>(wire.hits(1)), 1000, 100);
}

TEST(Impairments, OnlyCorruptionSpoilsTheIcrc) {
  const auto address = IpAddress::parse("198.18.0.1");
  const auto sent =
      encode_roce_frame({{}, {.source = address, .destination = address, .ecn = Ecn::ect0}},
                        {{.bth = {.mig_req = true}}, Buffer(5)});
  for (const auto action : {Impairment::mark, Impairment::corrupt, Impairment::clear_mig_req}) {
    auto frame = sent;
    EXPECT_TRUE(alter(frame, {.action = action, .trailer_size = icrc_size}));
    const auto view = decode_roce_frame(frame).value();
    EXPECT_EQ(view.icrc_ok(), action != Impairment::corrupt);
    EXPECT_EQ(view.ip.header.ecn == Ecn::ce, action == Impairment::mark);
    EXPECT_EQ(view.headers.bth.mig_req, action != Impairment::clear_mig_req);
    EXPECT_TRUE(header_checksum_ok(view.ip));
  }
}

}  // namespace
}  // namespace wireproof
