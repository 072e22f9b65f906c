#include "checkers/streams/delivery.h"

#include "checkers/streams/test_reception.h"
#include "harness/base/test_property.h"
#include "harness/base/test_support.h"
#include "harness/wire/ip/neighbour.h"

namespace wireproof {
namespace {

Verdict loss_verdict(const TrafficRecord& traffic, double limit = 0) {
  Evidence evidence;
  return judge_loss(traffic, {1}, limit, evidence).verdict;
}

TEST(Delivery, TellsLossReorderingAndDuplicatesApart) {
  const auto counts = Reception(8).deliver({0, 2, 1, 2, 3, 6}).record().counts({1});
  EXPECT_EQ(counts.lost, 3);
  EXPECT_EQ(counts.reordered, 1);
  EXPECT_EQ(counts.duplicated, 1);
}

TEST(Delivery, ALossCitesTheMissingPacketAndTheOneAfterIt) {
  Reception reception(40);
  const auto traffic = reception.deliver_range(0, 20).deliver_range(21, 40).record();
  Evidence evidence;
  const auto finding = judge_loss(traffic, {1}, 0, evidence);
  EXPECT_EQ(finding.verdict, Verdict::fail);
  ASSERT_EQ(finding.frames.size(), 2);
  EXPECT_EQ(evidence.frames()[finding.frames[0] - 1].bytes, reception.frame(20));
  EXPECT_EQ(evidence.frames()[finding.frames[1] - 1].bytes, reception.frame(21));
  EXPECT_EQ(loss_verdict(traffic, 0.025), Verdict::pass);
}

TEST(Delivery, LossIsNotTheDevicesWhereTheTesterMayHaveCausedIt) {
  const auto traffic = Reception(10).deliver_range(0, 7).record();
  auto dropped = traffic;
  dropped.doubt = "the tester dropped frames";
  dropped.dropped_at["b"] = 3;
  EXPECT_EQ(loss_verdict(dropped), Verdict::inconclusive);
  dropped.dropped_at = {{"a", 3}, {"b", 2}};
  EXPECT_EQ(loss_verdict(dropped), Verdict::fail);
  auto bursty = traffic;
  bursty.streams[0].sent.phases[1].catch_up = 3;
  EXPECT_EQ(loss_verdict(bursty), Verdict::inconclusive);
  bursty.streams[0].sent.phases[1].catch_up = 2;
  EXPECT_EQ(loss_verdict(bursty), Verdict::fail);
}

TEST(Delivery, OneBurstDoesNotExcuseTheLossOfEveryStream) {
  auto traffic = Reception(10).record();
  traffic.streams.push_back(Reception(10).record().streams[0]);
  traffic.streams[0].sent.phases[1].catch_up = 19;
  EXPECT_EQ(loss_verdict(traffic), Verdict::fail);
  traffic.streams[0].sent.phases[1].catch_up = 20;
  EXPECT_EQ(loss_verdict(traffic), Verdict::inconclusive);
}

TEST(Delivery, ASmallStreamDoesNotHideALargeOnesLoss) {
  auto traffic = Reception(4).record();
  traffic.streams.push_back(Reception(100).deliver_range(0, 50).record().streams[0]);
  traffic.streams[0].sent.phases[1].catch_up = 10;
  EXPECT_EQ(loss_verdict(traffic), Verdict::fail);
}

TEST(Delivery, NoTrafficIsNoPass) {
  EXPECT_EQ(loss_verdict(Reception(0).record()), Verdict::inconclusive);
}

TEST(Delivery, APacketIsLateOnlyIfItsWaitInTheTesterCannotExplainIt) {
  Reception reception(2);
  reception.take(reception.frame(0), reception.time_of(0) + 3s, 2500ms);
  reception.take(reception.frame(1), reception.time_of(1) + 3s);
  const auto counts = reception.record().counts({1});
  EXPECT_EQ(counts.late, 1);
  EXPECT_EQ(counts.lost, 1);
}

TEST(Delivery, IgnoresBackgroundAndOtherStreams) {
  Reception reception(1);
  const auto& plan = reception.plan;
  auto elsewhere = plan;
  elsewhere.link.destination.octets[5] = 9;
  for (const auto& frame : {encode_ethernet(plan.link, EtherType{0x88cc}, Buffer(50)),
                            NeighbourEndpoint{}.request(plan.ip.source, plan.ip.destination),
                            encode_stream_frame(plan, {8, 0, 1, 0, plan.start}),
                            encode_stream_frame(plan, {plan.id, 0, 1, 0, plan.start - 1ms}),
                            encode_stream_frame(elsewhere, {plan.id, 0, 1, 0, plan.start})}) {
    reception.take(frame, plan.start);
  }
  EXPECT_EQ(reception.record().streams[0].received.frames, 0);
}

TEST(Delivery, APayloadChangedUnderAFreshIcrcIsCorrupt) {
  Reception reception(1);
  auto frame = reception.frame(0);
  const auto packet = MutableBytes(frame).subspan(14);
  packet[packet.size() - 5] ^= 1;
  store_icrc(packet, compute_icrc(packet));
  reception.take(frame, reception.time_of(0));
  EXPECT_EQ(reception.record().counts({1}).corrupted, 1);
}

RC_GTEST_PROP(Delivery, NoChangeAfterTheIpHeaderGoesUnnoticed, ()) {
  const StreamFormat format{any_bool() ? &roce_streams : &udp_streams,
                            any_bool() ? IpVersion::v4 : IpVersion::v6, any_bool(),
                            any_in<std::size_t>(tag_size, 40)};
  Reception reception(1, test_plan(1, format));
  auto frame = reception.frame(0);
  const auto udp = format.ip_offset() + ip_header_size(format.ip);
  const auto offset = any_in(udp, frame.size() - 1);
  RC_PRE(!format.has_bth() || offset != udp + udp_header_size + 4);  // FECN and BECN
  frame[offset] ^= any_in<std::uint8_t>(1, 255);
  reception.take(frame, reception.time_of(0));
  const auto counts = reception.record().counts({1});
  RC_ASSERT(counts.corrupted + counts.lost > 0U);
}

}  // namespace
}  // namespace wireproof
