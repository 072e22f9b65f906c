#include "checkers/switch/service_order.h"

#include <algorithm>

#include "harness/base/test_property.h"

namespace wireproof {
namespace {

constexpr Duration service_time = 10us;

/// A port that sends one packet in each `service_time`, from the flows that it is told to.
struct ScriptedPort {
  explicit ScriptedPort(std::size_t flows) : logs(flows) {}

  void serve(std::size_t flow, Time sent) {
    auto& log = logs[flow];
    now += service_time;
    log.arrived.push_back(
        {.time = now, .order = order++, .sequence = static_cast<std::uint32_t>(log.sent.size())});
    log.sent.push_back({sent});
  }
  Contest contest(Duration transit) const {
    std::vector<const PacketLog*> flows;
    flows.reserve(logs.size());
    for (const auto& log : logs) flows.push_back(&log);
    return find_contest(flows, transit);
  }

  std::vector<PacketLog> logs;
  Time now{1s};
  std::size_t order = 0;
};

RC_GTEST_PROP(ServiceOrder, ARoundRobinMeetsItsOwnWeightsAndNoOthers, ()) {
  const std::vector<double> weights{any_in(1, 9) * 1.0, any_in(1, 9) * 1.0, any_in(1, 9) * 1.0};
  ScriptedPort port(weights.size());
  for (int round = 0; round < 100; ++round) {
    for (std::size_t flow = 0; flow < weights.size(); ++flow) {
      for (int turn = 0; turn < weights[flow]; ++turn) port.serve(flow, Time());
    }
  }
  const auto contest = port.contest(service_time);
  const auto error = worst_share_error(contest, weights);
  RC_ASSERT(error.low == 0 && error.high < 3);
  auto others = weights;
  others[any_in(0, 2)] *= 2;
  RC_ASSERT(worst_share_error(contest, others).low > 10);
}

RC_GTEST_PROP(ServiceOrder, PacketsThatLeaveWhileAFlowIsEmptyDoNotCount, ()) {
  const auto contested = any_in(1U, 50U);
  ScriptedPort port(2);
  for (unsigned i = any_in(0U, 50U); i > 0; --i) port.serve(1, Time());
  const auto refilled = port.now;
  for (unsigned i = 0; i < contested; ++i) port.serve(0, refilled);
  port.serve(1, Time());
  const auto contest = port.contest(service_time);
  RC_ASSERT(contest.flows[0].served == contested && contest.flows[1].served == 0U);
}

TEST(ServiceOrder, APacketThatWasReadLateProvesNoBacklog) {
  ScriptedPort port(2);
  const auto sent = port.now;
  for (std::size_t i = 0; i < 10; ++i) port.serve(i % 2, sent);
  EXPECT_EQ(port.contest(service_time).served, 9U);
  for (auto& log : port.logs) {
    for (auto& packet : log.arrived) packet.slack = 1ms;
  }
  EXPECT_EQ(port.contest(service_time).served, 0U);
}

RC_GTEST_PROP(ServiceOrder, OnlyAProbeThatMovesGainsPlaces, ()) {
  const ProbedBurst burst{.lead = any_in(1U, 60U), .probes = any_in(1U, 16U)};
  const auto moved = any_in(0UL, burst.probes - 1);
  const auto tail = any_in(1U, 8U);
  PacketLog log;
  for (std::uint32_t i = 0; i < burst.lead + burst.probes + tail; ++i)
    log.arrived.push_back({.sequence = i});
  const auto probe = std::ranges::find(log.arrived, burst.lead + moved, &ReceivedFrame::sequence);
  std::vector<int> expected(burst.probes);
  if (any_bool()) {
    std::rotate(log.arrived.begin(), probe, probe + 1);
    expected[moved] = static_cast<int>(burst.lead);
  } else {
    std::rotate(probe, probe + 1, log.arrived.end());
    expected[moved] = -static_cast<int>(tail);
  }
  RC_ASSERT(places_gained(log, burst) == expected);
}

}  // namespace
}  // namespace wireproof
