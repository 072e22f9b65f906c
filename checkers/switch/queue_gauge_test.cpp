#include "checkers/switch/queue_gauge.h"

#include <deque>

#include "harness/base/test_property.h"

namespace wireproof {
namespace {

constexpr std::size_t gauged_load_size = 4000;
constexpr std::size_t gauged_probe_size = 1000;

/// A port with a strict queue for the witnesses, above one queue for the load and the probes.
struct GaugedPort {
  void add_load() {
    queue.emplace_back();
    bytes += gauged_load_size;
  }
  void add_probe() {
    queue.emplace_back(met.size());
    met.push_back(static_cast<double>(bytes));
    bytes += gauged_probe_size;
  }
  void serve() {
    ReceivedFrame frame{.size = gauged_probe_size, .order = order, .loads_before = loads};
    if (witnesses.arrived.size() < witnesses_entered) {
      frame.sequence = static_cast<std::uint32_t>(witnesses.arrived.size());
      witnesses.arrived.push_back(frame);
      ++order;
      return;
    }
    if (queue.empty()) return;
    if (const auto probe = queue.front()) {
      frame.sequence = *probe;
      probes.arrived.push_back(frame);
      ++order;
      bytes -= gauged_probe_size;
    } else {
      ++loads;
      bytes -= gauged_load_size;
    }
    queue.pop_front();
  }
  /// Some of the load comes and some frames leave, in any order.
  void run_a_little() {
    for (auto steps = any_in(0, 12); steps > 0; --steps) {
      if (any_in(0, 2) == 0) {
        serve();
      } else {
        add_load();
      }
    }
  }

  std::deque<std::optional<std::uint32_t>> queue;  ///< A frame of the load has no number.
  std::size_t bytes = 0;
  std::size_t witnesses_entered = 0;
  std::size_t order = 0;
  std::uint64_t loads = 0;
  std::vector<double> met;
  PacketLog probes;
  PacketLog witnesses;
};

RC_GTEST_PROP(QueueGauge, TheBoundsHoldTheDepthHoweverUnevenTheTraffic, ()) {
  GaugedPort port;
  for (auto probes = any_in(1, 8); probes > 0; --probes) {
    port.run_a_little();
    ++port.witnesses_entered;
    port.run_a_little();
    port.add_probe();
    port.run_a_little();
    ++port.witnesses_entered;
  }
  while (port.probes.arrived.size() < port.met.size()) port.serve();
  const QueueGauge gauge{port.probes, port.witnesses, gauged_load_size};
  for (const auto& probe : port.probes.arrived) {
    const auto depth = gauge.depth_met(probe).value();
    RC_ASSERT(depth.low <= port.met[probe.sequence]);
    RC_ASSERT(depth.high >= port.met[probe.sequence]);
  }
}

TEST(QueueGauge, WitnessesBesideTheProbeGiveTheDepthToAFrame) {
  GaugedPort port;
  for (int i = 0; i < 10; ++i) port.add_load();
  port.add_probe();
  port.witnesses_entered = 2;
  while (port.probes.arrived.empty()) port.serve();
  const QueueGauge gauge{port.probes, port.witnesses, gauged_load_size};
  const auto depth = gauge.depth_met(port.probes.arrived.front()).value();
  EXPECT_EQ(depth.low, 10 * gauged_load_size);
  EXPECT_EQ(depth.high, 11 * gauged_load_size);
  port.witnesses.arrived.clear();
  EXPECT_FALSE(gauge.depth_met(port.probes.arrived.front()).has_value());
}

}  // namespace
}  // namespace wireproof
