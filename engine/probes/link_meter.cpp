#include "engine/probes/link_meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "checkers/figures/statistics.h"
#include "engine/probes/counter_rise.h"

namespace wireproof {
namespace {

/// A flow has this many packets, so that LLDP, BFD and routing protocols are not taken for one.
constexpr std::uint32_t packets_to_locate = 512;
/// A link that sends this share of a flow is the flow's only link.
constexpr double whole_flow = 0.98;
/// Links that send this much more than the tester did carry other traffic too.
constexpr double highest_share = 1.25;

}  // namespace

LinkMeter::LinkMeter(SwitchFixture& test, const std::string& device,
                     const std::vector<layout::Uplink>& links)
    : test_(test),
      device_(test.attempt.rig.devices.at(device)),
      interfaces_(layout::interfaces(links)) {
  device_.require("", {"link-counters"});
  forget();
}

LinkMeter::LinkMeter(SwitchFixture& test)
    : LinkMeter(test, test.device().config().name, layout::uplinks(test.testbed)) {}

std::vector<double> LinkMeter::read() {
  auto counters = fresh_counters(test_.loop, device_, interfaces_);
  std::vector<double> sent;
  for (const auto& one : interfaces_) {
    if (!counters[one].contains("tx-packets"))
      throw Unsupported(device_.config().name + " has no tx-packets counter for " + one);
    sent.push_back(static_cast<double>(counters[one]["tx-packets"]));
  }
  return sent;
}

void LinkMeter::forget() { last_ = read(); }

std::vector<double> LinkMeter::loads(const FlowPlan& plan, double least_share) {
  auto& flow = test_.ports.start(plan);
  test_.await_sent(flow);
  const bool expires = plan.packet.ip.hop_limit <= 2;
  if (expires) {
    test_.loop.sleep(test_.settings.quiet_time);
  } else if (test_.drain(flow).lost() > plan.count / 100) {
    throw Inconclusive(
        fmt::format("{} of {} packets did not reach far-host, so a path loses packets", flow.lost(),
                    plan.count));
  }
  const auto before = std::exchange(last_, read());
  std::vector<double> rises;
  for (std::size_t i = 0; i < size(); ++i) rises.push_back(std::max(last_[i] - before[i], 0.0));
  const auto share = std::accumulate(rises.begin(), rises.end(), 0.0) / plan.count;
  if (share < least_share || share > highest_share) {
    throw Inconclusive(
        fmt::format("the links of {} counted {:.0f} packets for the tester's {}: they carry other "
                    "traffic, a link is not declared, or the counters are older than counter-age",
                    device_.config().name, share * plan.count, plan.count));
  }
  return rises;
}

std::optional<std::size_t> LinkMeter::locate(FlowPlan plan) {
  plan.count = packets_to_locate;
  const auto rises = loads(plan);
  const auto busiest = std::ranges::max_element(rises);
  if (*busiest < whole_flow * packets_to_locate) return std::nullopt;
  return busiest - rises.begin();
}

Chart LinkMeter::chart(const std::string& title, const std::vector<double>& loads) const {
  auto made = bar_chart(title, "packets");
  for (std::size_t i = 0; i < size(); ++i)
    made.series.push_back(
        {.label = device_.config().name + " " + interface(i), .y = {loads.at(i)}});
  return made;
}

FlowPlan far_flow(const SwitchFixture& test, std::uint16_t source_port,
                  std::optional<IpVersion> version) {
  auto plan = test.flow("host1", "far-host", 0, version);
  plan.packet.payload_size = small_payload;
  plan.packet.source_port = source_port;
  return plan;
}

std::uint16_t entropy_port(std::uint32_t index) {
  const auto port = layout::first_entropy_port + index % entropy_values;
  return static_cast<std::uint16_t>(port < layout::first_pinned_port ? port : port + pinned_ports);
}

FlowPlan many_flows(SwitchFixture& test, std::uint32_t flows, std::uint32_t packets_each) {
  auto plan = far_flow(test, 0);
  plan.count = flows * packets_each;
  plan.vary = [flows, first = test.attempt.random() % entropy_values](TestPacket& packet,
                                                                      std::uint32_t sequence) {
    packet.source_port = entropy_port(static_cast<std::uint32_t>(first + sequence % flows));
  };
  return plan;
}

Figure imbalance(const std::vector<double>& loads) {
  const auto total = std::accumulate(loads.begin(), loads.end(), 0.0);
  const auto share = share_of(static_cast<std::size_t>(std::ranges::max(loads)),
                              static_cast<std::size_t>(total), verdict_confidence);
  const auto excess = [&](double of) {
    return std::max(100 * (of * static_cast<double>(loads.size()) - 1), 0.0);
  };
  return timed_figure({excess(share.value), excess(share.low), excess(share.high)}, "%");
}

}  // namespace wireproof
