#include "checkers/switch/lone_outage.h"

#include "harness/base/test_property.h"

namespace wireproof {
namespace {

constexpr std::size_t flows_in_turn = 8;
constexpr Duration flow_period = 8ms;

/// Sends the flows in turn, and loses the packets for which `is_lost` holds.
std::vector<LoneOutage> outages_if(const std::function<bool(std::size_t, Time)>& is_lost) {
  std::vector<PacketLog> logs(flows_in_turn);
  std::vector<const PacketLog*> flows;
  for (std::size_t flow = 0; flow < flows_in_turn; ++flow) {
    for (std::uint32_t sequence = 0; sequence < 100; ++sequence) {
      const Time time(sequence * flow_period + static_cast<int>(flow) * 1ms);
      logs[flow].sent.push_back({time});
      if (!is_lost(flow, time)) logs[flow].arrived.push_back({.time = time, .sequence = sequence});
    }
    flows.push_back(&logs[flow]);
  }
  return lone_outages(flows);
}

RC_GTEST_PROP(LoneOutage, AnOutageOfEveryFlowIsNone, ()) {
  const Time from(any_in(0, 400) * 1ms);
  const auto to = from + any_in(1, 500) * 1ms;
  RC_ASSERT(outages_if([&](std::size_t, Time time) { return from <= time && time < to; }).empty());
}

RC_GTEST_PROP(LoneOutage, ADeadPathShowsEvenRightAfterAnOutageOfEveryFlow, ()) {
  const Time from(any_in(0, 200) * 1ms);
  const auto others_return = from + any_in(0, 200) * 1ms;
  const auto dead_returns = others_return + any_in(40, 200) * 1ms;
  const auto dead = static_cast<std::size_t>(any_in(0, 7));
  const auto outages = outages_if([&](std::size_t flow, Time time) {
    return from <= time && time < (flow == dead ? dead_returns : others_return);
  });
  RC_ASSERT(outages.size() == 1U);
  RC_ASSERT(outages.front().flow == dead);
  RC_ASSERT(outages.front().length < dead_returns - from);
  RC_ASSERT(outages.front().length >= dead_returns - from - 2 * flow_period);
}

}  // namespace
}  // namespace wireproof
