#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/congestion.h"
#include "engine/probes/features.h"
#include "engine/probes/srv6_probes.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {
namespace {

constexpr std::uint32_t label_count = 64;
constexpr int route_changes = 3;
constexpr int cold_restarts = 2;

void labels_pick_the_path(SwitchTrial& t) {
  const auto vary = [](TestPacket& packet, std::uint32_t sequence) {
    packet.tunnel->ip.flow_label = 1 + 0x3fff * (sequence % label_count);
  };
  const auto& flow = t.send({.from = "host1",
                             .packet = tunnelled(t, path({plan::behind_ecmp, "2001:db8:f::1"})),
                             .vary = vary,
                             .count = 4 * label_count,
                             .packets_per_second = 1000});
  if (flow.lost() != 0)
    throw Inconclusive(fmt::format("{} packets for the ECMP route were lost", flow.lost()));
  std::map<std::uint32_t, const Seen*> firsts;
  std::set<std::string> ports;
  Frames split;
  for (const auto& packet : flow.arrived) {
    const auto* first = firsts.try_emplace(packet.sequence % label_count, &packet).first->second;
    if (split.empty() && first->port != packet.port) split = {cite(*first), cite(packet)};
    ports.insert(packet.port);
  }
  t.require(srv6::hashes_label, ports.size() > 1, "both paths are used",
            fmt::format("{} labels took {} of the 2 paths", label_count, ports.size()),
            {cite(flow.arrived[0]), cite(flow.arrived[1])});
  t.require(srv6::hashes_label, split.empty(), "one path for each label",
            split.empty() ? "each kept its path" : "one label took both paths", split);
}

FlowPlan roce_in_container(const SwitchTrial& t, const char* container) {
  auto packet = tunnelled(t, path({container}), SrhForm::reduced);
  packet.payload_size = 1024;
  return {.from = "host1", .packet = packet};
}

/// Returns the first packet of which this is untrue, with what was sent.
Frames first_breach(const BenchFlow& flow, const std::vector<const Seen*>& packets,
                    const std::function<bool(const Seen&)>& holds) {
  const auto found =
      std::ranges::find_if_not(packets, [&](const Seen* packet) { return holds(*packet); });
  return found == packets.end() ? Frames() : cite_both(flow, **found);
}

bool has_ce(const Seen& packet) { return packet.ip().header.ecn == Ecn::ce; }

void congestion_marks_the_outer(SwitchTrial& t) {
  const auto held = hold_above_threshold(t, roce_in_container(t, "fcbb:bb00:100:300::"), 100);
  const auto unmarked = first_breach(held.flow, held.samples, has_ce);
  t.require(
      srv6::ecn_on_the_way, unmarked.empty(), "an outer CE above the high threshold",
      fmt::format("{} outer header was marked with {} queued",
                  unmarked.empty() ? "each" : "not each", format_quantity(held.depth.value, "B")),
      unmarked);
}

void judge_roce(SwitchTrial& t, const BenchFlow& flow, const std::string& what) {
  std::vector<const Seen*> all;
  for (const auto& packet : flow.arrived) all.push_back(&packet);
  const auto damaged = first_breach(flow, all, [](const Seen& packet) {
    const auto roce = decode_roce_frame(packet.frame);
    return roce && roce->icrc_ok();
  });
  t.require(srv6::carries_roce, damaged.empty(), "a valid iCRC in " + what,
            damaged.empty() ? "each has one" : "a packet has none", damaged);
  t.require(srv6::carries_roce, flow.reordered() == 0, "order in " + what,
            fmt::format("{} packets were overtaken", flow.reordered()));
  t.require_no_loss(srv6::carries_roce, flow, what);
}

void roce_survives_congestion(SwitchTrial& t) {
  auto plan = roce_in_container(t, "fcbb:bb00:100:fe06::");
  require_forwarded(t, "uN with uDT6 after it", plan.packet);
  const auto held = hold_above_threshold(t, plan, 100);
  judge_roce(t, held.flow, "RoCE through a congested queue");
  const auto unmarked = first_breach(held.flow, held.samples, has_ce);
  t.require(srv6::carries_roce, unmarked.empty(), "CE from the last switch's queue",
            unmarked.empty() ? "it arrived" : "a packet left the full queue unmarked", unmarked);
  plan.packet.tunnel->ip.ecn = Ecn::ce;
  t.loop.sleep(t.settings.reply_timeout);  // for an averaging queue to forget
  expect_forward(t, srv6::carries_roce, "a mark from inside the tunnel", plan.packet, "host3",
                 [](Bytes /*sent*/, Bytes seen) {
                   return decode_ip_packet(seen).value().header.ecn == Ecn::ce
                              ? ""
                              : "it did not reach the RoCE packet";
                 });
}

void roce_survives_pauses(SwitchTrial& t) {
  provoke_pause(t);
  auto plan = roce_in_container(t, "fcbb:bb00:100:fe06::");
  require_forwarded(t, "uN with uDT6 after it", plan.packet);
  const auto priority = t.settings.dscp.priority;
  plan.obeys = priority;
  const auto enough = t.bench.stops(t.port("host1"), priority) + 4;
  const auto was_paused = [&] { return t.bench.stops(t.port("host1"), priority) >= enough; };
  const auto& flow = t.drain(
      t.flood(plan, [&](const BenchFlow& one) { return was_paused() || one.shows_loss(); }));
  if (!was_paused() && flow.lost() == 0) throw Inconclusive("the flood drew too few pauses");
  judge_roce(t, flow, "RoCE that is paused");
}

/// Holds uN traffic with and without an SRH to an outage limit while `disturb` runs.
void expect_forwarding_through(SwitchTrial& t, const std::string& what, const char* limit,
                               const std::function<void()>& disturb) {
  std::vector<BenchFlow*> flows;
  for (const auto form : {SrhForm::reduced, SrhForm::full}) {
    const auto packet = tunnelled(t, path({"fcbb:bb00:100:200::"}), form);
    require_forwarded(t, "uN", packet);
    flows.push_back(
        &t.bench.start({.from = "host1", .packet = packet, .packets_per_second = 1000}));
  }
  disturb();
  const std::array sent{flows[0]->sent.size(), flows[1]->sent.size()};
  const auto is_back = [&](std::size_t i) {
    return flows[i]->passed > sent[i] && flows[i]->arrived.back().port == t.port("host2").name;
  };
  const bool back =
      t.loop.run_for([&] { return is_back(0) && is_back(1); }, t.settings.recovery_timeout);
  Estimate outage;
  for (auto* flow : flows) flow->stop();
  for (auto* flow : flows) {
    std::erase_if(t.drain(*flow).arrived,
                  [&](const Seen& packet) { return packet.port != t.port("host2").name; });
    outage = highest(outage, longest_outage(*flow));
  }
  const auto last = static_cast<std::uint32_t>(flows[0]->sent.size() - 1);
  if (!t.require(srv6::stays_up, back, "uN forwards after " + what,
                 back ? "it does" : "uN no longer forwards after " + what, {cite(*flows[0], last)}))
    return;
  t.hold_to_limit(srv6::stays_up, "outage", outage, "s", limit);
}

Configuration covering_route(const Testbed& testbed, const SwitchSettings& settings) {
  return configuration_for({"route-changes"}, testbed, settings).front();
}

void changes_routes(CaseContext& context, const SwitchSettings& settings, bool dry_run) {
  const auto route = covering_route(context.rig.testbed, settings);
  context.rig.devices.at(route.device).require("", {"apply-route"});
  if (!dry_run) return;
  context.faults.configure(route);
  context.faults.unconfigure(route);
}

void sids_outlast_route_changes(SwitchTrial& t) {
  const auto route = covering_route(t.testbed, t.settings);
  expect_forwarding_through(t, "a covering route came and went", "max-churn-outage", [&] {
    for (int i = 0; i < route_changes; ++i) {
      t.context.faults.configure(route);
      t.loop.sleep(t.settings.settle_time + t.settings.quiet_time);
      t.context.faults.unconfigure(route);
      t.loop.sleep(t.settings.settle_time + t.settings.quiet_time);
    }
  });
}

/// What a profile applies may not be saved, which is no fault of the switch's.
void require_configuration_kept(SwitchTrial& t) {
  const auto transit = configuration_for({"srv6-transit"}, t.testbed, t.settings).front();
  if (!t.context.faults.applies(transit)) return;
  const auto forwards = [&] {
    return probe(t, tunnelled(t, plan::onward_segments(1))).forwarded.has_value();
  };
  if (t.loop.ask_until(forwards, t.settings.recovery_timeout, 100ms)) return;
  throw Unsupported(
      "what the profile applies does not outlast a restart; save it on the switch, and declare it");
}

void restart_switch(SwitchTrial& t, const char* kind) {
  t.context.faults.restart(t.device().config(), kind);
  for (const auto* role : {"host1", "host2", "host3"}) t.context.rig.await_link(t.port(role));
  t.warm_up(t.settings.recovery_timeout);
  require_configuration_kept(t);
}

void sids_outlast_restarts(SwitchTrial& t) {
  const auto packet = tunnelled(t, path({"fcbb:bb00:100:200:300::"}), SrhForm::reduced);
  require_forwarded(t, "uN", packet);
  for (int i = 1; i <= cold_restarts && !t.has_failed(); ++i) {
    restart_switch(t, "cold");
    t.loop.ask_until([&] { return probe(t, packet).forwarded.has_value(); },
                     t.settings.recovery_timeout, 100ms);
    expect_forward(t, srv6::stays_up, fmt::format("uN after restart {}", i), packet, "host2",
                   shifted_once());
  }
}

void sids_forward_through_a_warm_restart(SwitchTrial& t) {
  expect_forwarding_through(t, "a warm restart", "max-warm-restart-outage",
                            [&] { restart_switch(t, "warm"); });
}

}  // namespace

SwitchCases srv6_load_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  const std::vector<std::string> un{"srv6-transit", "srv6-un"};
  return {{"srv6/ecmp",
           "The flow label picks the path",
           {hashes_label},
           ports,
           {"srv6-ecmp"},
           labels_pick_the_path},
          {"srv6/ecn-congestion",
           "Congestion marks the outer header",
           {ecn_on_the_way},
           ports,
           {"srv6-transit", "srv6-un", "bottleneck", "ecn"},
           congestion_marks_the_outer},
          {"srv6/roce-congestion",
           "RoCE inside arrives whole, in order and with its marks",
           {carries_roce},
           ports,
           {"srv6-un", "srv6-udt6", "bottleneck", "ecn"},
           roce_survives_congestion},
          {"srv6/roce-pauses",
           "RoCE inside stays lossless",
           {carries_roce},
           ports,
           {"srv6-un", "srv6-udt6", "bottleneck", "classes", "pfc"},
           roce_survives_pauses},
          {"srv6/route-changes",
           "A SID forwards while a route that covers it comes and goes",
           {stays_up},
           ports,
           un,
           sids_outlast_route_changes,
           changes_routes},
          {"srv6/restart",
           "A SID is back after each restart",
           {stays_up},
           ports,
           un,
           sids_outlast_restarts,
           restarts("cold")},
          {"srv6/warm-restart",
           "A SID forwards through a warm restart",
           {stays_up},
           ports,
           un,
           sids_forward_through_a_warm_restart,
           restarts("warm")}};
}

}  // namespace wireproof
