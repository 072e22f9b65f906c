#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "checkers/figures/statistics.h"
#include "engine/probes/link_meter.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

/// The source ports that RoCE uses, but for those that may be pinned.
constexpr std::uint32_t entropy_values = 0x4000 - 0x100;
constexpr std::uint32_t packets_per_field = 512;

std::uint16_t entropy_port(std::uint32_t index) {
  const auto port = 0xc000 + index % entropy_values;
  return static_cast<std::uint16_t>(port < plan::first_pinned_port ? port : port + 0x100);
}

/// Flows that are served in turn, from a random source port on.
FlowPlan many_flows(SwitchTrial& t, std::uint32_t flows, std::uint32_t packets_each) {
  auto plan = far_flow(t, 0);
  plan.count = flows * packets_each;
  plan.vary = [flows, first = t.context.random() % entropy_values](TestPacket& packet,
                                                                   std::uint32_t sequence) {
    packet.source_port = entropy_port(static_cast<std::uint32_t>(first + sequence % flows));
  };
  return plan;
}

/// By how many percent the busiest link exceeds the mean. Each packet is a flow, and so a sample.
Estimate imbalance(const std::vector<double>& loads) {
  const auto total = std::accumulate(loads.begin(), loads.end(), 0.0);
  const auto share = share_of(static_cast<std::size_t>(std::ranges::max(loads)),
                              static_cast<std::size_t>(total), verdict_confidence);
  const auto excess = [&](double of) {
    return std::max(100 * (of * static_cast<double>(loads.size()) - 1), 0.0);
  };
  return {excess(share.value), excess(share.low), excess(share.high)};
}

void record_spread(SwitchTrial& t, const LinkMeter& meter, const std::string& name,
                   const std::string& title, const std::vector<double>& loads) {
  t.measure("jain-" + name, exactly(100 * jain_index(loads)), "%", false);
  t.measure("worst-over-mean-" + name, exactly(100 * worst_over_mean(loads)), "%", false);
  t.context.result.charts.push_back(meter.chart(title, loads));
}

void flows_are_spread(SwitchTrial& t) {
  LinkMeter meter(t);
  const auto few = static_cast<std::uint32_t>(2 * meter.size());
  record_spread(t, meter, "few", fmt::format("Load on each link from {} large flows", few),
                meter.loads(many_flows(t, few, 256)));
  const auto loads = meter.loads(many_flows(t, entropy_values, 1));
  record_spread(t, meter, "many",
                fmt::format("Load on each link from {} small flows", entropy_values), loads);
  t.hold_to_limit(switching::balance, "imbalance", imbalance(loads), "%", "max-imbalance");
}

void tiers_hash_apart(SwitchTrial& t) {
  LinkMeter meter(t, t.testbed.device("spine").name, plan::second_tier(t.testbed));
  const auto loads = meter.loads(many_flows(t, entropy_values, 1),
                                 0.25 / static_cast<double>(plan::uplinks(t.testbed).size()));
  record_spread(t, meter, "second-tier", "Load on each link of the second tier", loads);
  t.hold_to_limit(switching::unpolarised, "polarisation", imbalance(loads), "%",
                  "max-polarisation");
}

/// Another address near this one: at most 64, and none outside its subnet.
IpAddress address_near(const Prefix& own, std::uint32_t number) {
  Buffer bytes(own.address.bytes().begin(), own.address.bytes().end());
  const auto host_bits = std::min<std::size_t>(8 * bytes.size() - own.length, 6);
  bytes.back() ^= static_cast<std::uint8_t>(number % (1U << host_bits));
  return IpAddress(bytes);
}

/// Nothing if the testbed leaves no room to vary the field.
std::optional<FlowPlan> varying(const SwitchTrial& t, std::string_view field, IpVersion version) {
  auto plan = far_flow(t, 0xc000, version);
  plan.count = packets_per_field;
  const auto source = t.port("host1").ip.at(version).address;
  const auto destination = t.port("far-host").ip.at(version).address;
  const auto is_narrow = [](const Prefix& subnet) {
    return 8 * subnet.address.bytes().size() - subnet.length < 4;
  };
  if ((field == "source-address" && is_narrow(source)) ||
      (field == "destination-address" && is_narrow(destination)) ||
      (field == "flow-label" && version == IpVersion::v4)) {
    return std::nullopt;
  }
  // Packets for other addresses expire at the next switch, so that no stranger gets them.
  if (field.ends_with("-address")) plan.packet.ip.hop_limit = 2;
  if (field == "destination-port") plan.packet.kind = TestPacket::Kind::udp;
  plan.vary = [=](TestPacket& packet, std::uint32_t n) {
    if (field == "source-address") packet.ip.source = address_near(source, n);
    if (field == "destination-address") packet.ip.destination = address_near(destination, n);
    if (field == "source-port") packet.source_port = entropy_port(n);
    if (field == "destination-port") packet.destination_port = entropy_port(n);
    if (field == "flow-label") packet.ip.flow_label = n + 1;
    if (field == "dscp") packet.ip.dscp = static_cast<std::uint8_t>(n % 32);
    if (field == "ecn") packet.ip.ecn = static_cast<Ecn>(n % 4);
    if (field == "queue-pair") packet.queue_pair += n;
    if (field == "psn") packet.psn = n;
  };
  return plan;
}

void hash_takes_declared_fields(SwitchTrial& t) {
  LinkMeter meter(t);
  const auto version = t.versions().back();
  if (!meter.locate(far_flow(t, 0xc000, version)))
    throw Inconclusive("packets that are all alike take several links");
  std::vector<std::string> hashed;
  std::vector<std::string> wrong;
  const auto& declared = t.settings.hashed_fields;
  for (const std::string field : hashable_fields) {
    const auto plan = varying(t, field, version);
    if (!plan) {
      t.note("The " + field + " could not be varied on this testbed.");
      continue;
    }
    const bool counts = std::ranges::max(meter.loads(*plan)) < 0.95 * packets_per_field;
    if (counts) hashed.push_back(field);
    if (declared && counts != declared->contains(field))
      wrong.push_back(field + (counts ? " is hashed" : " is not hashed"));
  }
  const auto observed = fmt::format("over IPv{} the path depends on: {}",
                                    static_cast<unsigned>(version), fmt::join(hashed, ", "));
  if (!declared) return t.judge(switching::hashed_fields, Verdict::skip, no_limit, observed);
  t.require(switching::hashed_fields, wrong.empty(),
            fmt::format("a path that depends on: {}", fmt::join(*declared, ", ")),
            wrong.empty() ? observed : fmt::format("{}; {}", fmt::join(wrong, ", "), observed));
}

void flows_keep_their_paths(SwitchTrial& t) {
  LinkMeter meter(t);
  const auto first = static_cast<std::uint32_t>(t.context.random() % entropy_values);
  const auto place = [&](std::uint32_t flow) {
    auto plan = far_flow(t, entropy_port(first + flow));
    plan.packet.kind = TestPacket::Kind::mrc;
    plan.vary = [](TestPacket& packet, std::uint32_t sequence) { packet.psn = sequence; };
    return meter.locate(plan);
  };
  const std::array before{place(0), place(1), place(2), place(3)};
  const auto flows =
      static_cast<std::uint32_t>(std::min<std::size_t>(64 * meter.size(), entropy_values));
  const auto loads = meter.loads(many_flows(t, flows, 8));
  const auto idle = std::ranges::min_element(loads);
  t.require(switching::steady_paths, *idle >= 64,
            fmt::format("{} entropy values use every link", flows),
            fmt::format("the least used link, {}, took {:.0f} of {} packets",
                        meter.interface(idle - loads.begin()), *idle, 8 * flows));
  for (std::uint32_t flow = 0; flow < before.size(); ++flow) {
    const auto after = place(flow);
    t.require(switching::steady_paths, after && after == before[flow],
              "one link for one entropy value",
              fmt::format("the source port {} took {}, and later {}", entropy_port(first + flow),
                          meter.name(before[flow]), meter.name(after)));
  }
}

}  // namespace

SwitchCases ecmp_cases() {
  using namespace switching;
  return {{"switch/paths/balance",
           "How evenly few large flows and many small ones are spread",
           {balance},
           {"far-host"},
           {},
           flows_are_spread},
          {"switch/paths/hashed-fields",
           "Which header fields pick the path",
           {hashed_fields},
           {"far-host"},
           {},
           hash_takes_declared_fields},
          {"switch/paths/steady",
           "A flow keeps its path, and many flows use every path",
           {steady_paths},
           {"far-host"},
           {},
           flows_keep_their_paths},
          {"switch/paths/polarisation",
           "The second tier spreads what the first has sent it",
           {unpolarised},
           {"far-host"},
           {"second-tier"},
           tiers_hash_apart}};
}

}  // namespace wireproof
