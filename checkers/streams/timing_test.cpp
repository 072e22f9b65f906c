#include "checkers/streams/failover.h"
#include "checkers/streams/outage.h"
#include "checkers/streams/performance.h"
#include "checkers/streams/test_reception.h"
#include "harness/base/test_property.h"

namespace wireproof {
namespace {

/// 100 packets a millisecond apart, of which 20 in a row are lost.
TrafficRecord outage_of_20ms() {
  return Reception(100).deliver_range(0, 30).deliver_range(50, 100).record();
}

FaultEvent link_down(std::optional<Duration> limit) {
  return {.kind = FaultKind::link_down,
          .phase = 1,
          .applied = {Time(1025ms), Time(1035ms)},
          .ended = Time(1100ms),
          .recovered = true,
          .max_outage = {"max-outage", limit ? std::optional(to_seconds(*limit)) : std::nullopt},
          .recovery_timeout = 1s};
}

CaseResult judged(const TrafficRecord& traffic, const FaultEvent& event) {
  CaseResult result;
  Evidence evidence;
  for (const auto& finding : judge_faults(traffic, {event}, false, result, evidence))
    result.add(finding);
  return result;
}

RC_GTEST_PROP(Outage, TheTrueLengthIsWithinTheUncertainty, ()) {
  const Duration length(any_in(0, 20'000'000));
  Reception reception(40);
  const auto from = reception.time_of(0) + Duration(any_in(0, 10'000'000));
  for (std::uint64_t i = 0; i < 40; ++i) {
    if (reception.time_of(i) < from || reception.time_of(i) >= from + length)
      reception.deliver({i});
  }
  const auto outage = measure_outage(reception.record(), 1, false).worst;
  RC_ASSERT(outage.low <= to_seconds(length) && to_seconds(length) <= outage.high);
  RC_ASSERT(outage.uncertainty() < 0.00101);
}

TEST(Failover, ALimitInsideTheUncertaintyDecidesNothing) {
  EXPECT_EQ(judged(outage_of_20ms(), link_down(22ms)).verdict, Verdict::pass);
  EXPECT_EQ(judged(outage_of_20ms(), link_down(20ms)).verdict, Verdict::inconclusive);
  EXPECT_EQ(judged(outage_of_20ms(), link_down(18ms)).verdict, Verdict::fail);
}

TEST(Failover, ASenderThatWasLateWidensTheUncertainty) {
  auto traffic = outage_of_20ms();
  traffic.streams[0].sent.phases[1].lateness = 15ms;
  EXPECT_EQ(judged(traffic, link_down(10ms)).verdict, Verdict::inconclusive);
}

TEST(Failover, WithoutALimitTheOutageIsOnlyMeasured) {
  const auto result = judged(outage_of_20ms(), link_down(std::nullopt));
  EXPECT_EQ(result.findings.at(1).verdict, Verdict::skip);
  EXPECT_DOUBLE_EQ(result.metrics.at("outage").value, 0.02);
}

TEST(Failover, FramesThatTheTesterDroppedExcuseOnlyTheirOwnTime) {
  auto traffic = outage_of_20ms();
  traffic.doubt = "the tester dropped frames";
  traffic.dropped_at["b"] = 5;
  EXPECT_EQ(judged(traffic, link_down(16ms)).verdict, Verdict::inconclusive);
  EXPECT_EQ(judged(traffic, link_down(10ms)).verdict, Verdict::fail);
  EXPECT_EQ(judged(traffic, link_down(50ms)).verdict, Verdict::inconclusive);
}

TEST(Failover, NoRecoveryFailsUnlessTheTesterStalledThroughTheWait) {
  auto traffic = Reception(100).deliver_range(0, 30).record();
  auto event = link_down(std::nullopt);
  event.recovered = false;
  EXPECT_EQ(judged(traffic, event).verdict, Verdict::fail);
  traffic.streams[0].received.phases[1].slack = 600ms;
  EXPECT_EQ(judged(traffic, event).verdict, Verdict::inconclusive);
}

TEST(Latency, TimeInTheReceiveRingIsNotTheDevices) {
  for (const auto& [slack, verdict] :
       {std::pair{0ms, Verdict::fail}, {5ms, Verdict::inconclusive}}) {
    Reception reception(1);
    reception.take(reception.frame(0), reception.time_of(0) + 5ms, slack);
    EXPECT_EQ(judge_latency(reception.record(), {1}, {"max-latency", 0.001}).verdict, verdict);
    EXPECT_EQ(judge_latency(reception.record(), {1}, {"max-latency", 0.006}).verdict,
              Verdict::pass);
  }
}

TEST(Latency, ALimitWithinTheErrorOfTheHostsClocksDecidesNothing) {
  Reception reception(1);
  reception.take(reception.frame(0), reception.time_of(0) + 5ms);
  auto record = reception.record();
  record.streams[0].clock_error = 2ms;
  for (const auto& [limit, verdict] : {std::pair{0.002, Verdict::fail},
                                       {0.004, Verdict::inconclusive},
                                       {0.006, Verdict::inconclusive},
                                       {0.008, Verdict::pass}})
    EXPECT_EQ(judge_latency(record, {1}, {"max-latency", limit}).verdict, verdict);
}

TEST(Bandwidth, FallsWithADeviceThatBuffersButNotWithOneStraggler) {
  Reception slow(200);
  for (std::uint64_t i = 0; i < 200; ++i) slow.take(slow.frame(i), slow.time_of(2 * i));
  const auto offered = slow.plan.rate().bps;
  EXPECT_NEAR(delivered_rate(slow.record().streams[0], {1}).value / offered, 0.5, 0.01);

  Reception straggling(200);
  straggling.deliver_range(0, 199).take(straggling.frame(199), straggling.time_of(600));
  EXPECT_NEAR(delivered_rate(straggling.record().streams[0], {1}).value / offered, 1, 0.01);
}

}  // namespace
}  // namespace wireproof
