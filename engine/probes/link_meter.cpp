#include "engine/probes/link_meter.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

namespace wireproof {
namespace {

/// So many that LLDP, BFD and routing protocols are not taken for a flow.
constexpr std::uint32_t packets_to_locate = 512;

}  // namespace

LinkMeter::LinkMeter(SwitchTrial& trial, const std::string& device,
                     const std::vector<plan::Uplink>& links)
    : trial_(trial),
      device_(trial.context.rig.devices.at(device)),
      interfaces_(plan::interfaces(links)) {
  device_.require("", {"link-counters"});
  forget();
}

LinkMeter::LinkMeter(SwitchTrial& trial)
    : LinkMeter(trial, trial.device().config().name, plan::uplinks(trial.testbed)) {}

std::vector<double> LinkMeter::read() {
  trial_.loop.sleep(device_.config().counter_age * 3 / 2);
  auto counters = device_.link_counters(interfaces_);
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
  auto& flow = trial_.bench.start(plan);
  trial_.await_sent(flow);
  const bool expires = plan.packet.ip.hop_limit <= 2;
  expires ? trial_.loop.sleep(trial_.settings.quiet_time) : void(trial_.drain(flow));
  if (!expires && flow.lost() > plan.count / 100) {
    throw Inconclusive(
        fmt::format("{} of {} packets did not reach far-host, so a path loses packets", flow.lost(),
                    plan.count));
  }
  const auto before = std::exchange(last_, read());
  std::vector<double> rises;
  for (std::size_t i = 0; i < size(); ++i) rises.push_back(std::max(last_[i] - before[i], 0.0));
  const auto share = std::accumulate(rises.begin(), rises.end(), 0.0) / plan.count;
  if (share < least_share || share > 1.25) {
    throw Inconclusive(
        fmt::format("the links of {} counted {:.0f} packets for the tester's {}: they carry other "
                    "traffic, a link "
                    "is not declared, or the counters are older than counter-age",
                    device_.config().name, share * plan.count, plan.count));
  }
  return rises;
}

std::optional<std::size_t> LinkMeter::locate(FlowPlan plan) {
  plan.count = packets_to_locate;
  const auto rises = loads(plan);
  const auto busiest = std::ranges::max_element(rises);
  return *busiest >= 0.98 * packets_to_locate ? std::optional<std::size_t>(busiest - rises.begin())
                                              : std::nullopt;
}

Chart LinkMeter::chart(const std::string& title, const std::vector<double>& loads) const {
  Chart made{title, "", "packets", {}, true};
  for (std::size_t i = 0; i < size(); ++i)
    made.series.push_back(
        {.label = device_.config().name + " " + interface(i), .y = {loads.at(i)}});
  return made;
}

FlowPlan far_flow(const SwitchTrial& t, std::uint16_t source_port,
                  std::optional<IpVersion> version) {
  auto plan = t.flow("host1", "far-host", 0, version);
  plan.packet.payload_size = 64;
  plan.packet.source_port = source_port;
  return plan;
}

}  // namespace wireproof
