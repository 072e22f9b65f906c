#include <fmt/format.h>

#include "engine/probes/srv6_probes.h"

namespace wireproof {
namespace {

constexpr std::array ecn_values{Ecn::not_ect, Ecn::ect1, Ecn::ect0, Ecn::ce};
constexpr std::uint32_t labelled_flows = 32;

TestPacket steered_packet(const SwitchTrial& t, IpVersion version, SrhForm form = SrhForm::full,
                          std::size_t length = 2) {
  auto packet = tenant_packet(t, version);
  const auto network = plan::steered(version, form, length);
  Buffer address(network.bytes().begin(), network.bytes().end());
  address.back() = 9;
  packet.ip.destination = IpAddress(address);
  return packet;
}

/// The outer source, hop limit and label are the headend's to choose. One segment needs no SRH, and
/// may have one.
Inspection encapsulated(SrhForm form, std::size_t length) {
  return [=](Bytes sent, Bytes seen) -> std::string {
    const auto outer = decode_srv6(seen);
    if (!outer || !outer->holds_ip()) return "it is not encapsulated";
    const auto chosen = length > 1 ? form : outer->srh ? SrhForm::full : SrhForm::reduced;
    auto wanted = encapsulate(outer->ip.source, plan::onward_segments(length), chosen,
                              {sent.begin(), sent.end()});
    wanted.ip.hop_limit = outer->ip.hop_limit;
    wanted.ip.flow_label = outer->ip.flow_label;
    wanted.payload = outer->payload;
    auto fault = difference(wanted, *outer);
    if (fault.empty()) fault = inner_class_difference(sent, outer->payload);
    return fault.empty() ? inner_difference(sent, outer->payload) : fault;
  };
}

std::string inner_hop_limit_fault(Bytes sent, Bytes seen) {
  const auto inner = tunnelled_packet(decode_ip_packet(seen).value());
  const auto before = decode_ip_packet(sent).value().header.hop_limit;
  if (!inner) return "it is not encapsulated";
  return inner->header.hop_limit + 1 == before
             ? ""
             : fmt::format("it is {}, not {}", inner->header.hop_limit, before - 1);
}

void headend_builds_the_srh(SwitchTrial& t, const Requirement& rule, SrhForm form) {
  for (const auto version : t.versions()) {
    for (const auto length : plan::policy_lengths) {
      if (length > t.settings.tunnels.most_segments || (version == IpVersion::v4 && length != 2))
        continue;
      expect_forward(
          t, rule,
          fmt::format("IPv{} into a policy of {} segments", static_cast<unsigned>(version), length),
          steered_packet(t, version, form, length), "host2", encapsulated(form, length));
    }
    if (form != SrhForm::full) continue;
    expect_forward(t, rule,
                   fmt::format("the inner IPv{} hop limit", static_cast<unsigned>(version)),
                   steered_packet(t, version), "host2", inner_hop_limit_fault);
  }
}

Inspection has_ecn(Ecn wanted) {
  return [wanted](Bytes /*sent*/, Bytes seen) -> std::string {
    const auto packet = decode_ip_packet(seen).value();
    if (!header_checksum_ok(packet)) return "its IPv4 checksum is wrong";
    return packet.header.ecn == wanted
               ? ""
               : fmt::format("it has {}, not {}", name(packet.header.ecn), name(wanted));
  };
}

void ecn_is_copied_outwards(SwitchTrial& t) {
  for (const auto version : t.versions()) {
    for (const auto ecn : ecn_values) {
      auto packet = steered_packet(t, version);
      packet.ip.ecn = ecn;
      expect_forward(
          t, srv6::ecn_outward,
          fmt::format("the outer header of an IPv{} {}", static_cast<unsigned>(version), name(ecn)),
          packet, "host2", has_ecn(t.settings.tunnels.copies_ecn ? ecn : Ecn::not_ect));
    }
  }
}

void expect_ecn_pair(SwitchTrial& t, TestPacket packet, Ecn inner, Ecn outer) {
  packet.ip.ecn = inner;
  packet.tunnel->ip.ecn = outer;
  const auto what = fmt::format("{} in an outer {}", name(inner), name(outer));
  const auto wanted = ecn_after_decapsulation(inner, outer);
  if (!wanted) return expect_drop(t, srv6::ecn_inward, what, packet, {});
  if (inner == Ecn::ect0 && outer == Ecn::ect1) {
    const auto answer = probe(t, packet);
    if (answer.forwarded && answer.forwarded->ip().header.ecn == inner) {
      return t.judge(srv6::ecn_inward, Verdict::warn, what + " to become ECT(1)",
                     what + " stayed ECT(0), as it did before RFC 6040", answer.frames);
    }
  }
  expect_forward(t, srv6::ecn_inward, what, packet, "host3", has_ecn(*wanted));
}

void ecn_is_carried_inwards(SwitchTrial& t, const char* sid, IpVersion version) {
  const auto packet = tunnelled(t, path({sid}), SrhForm::full, version);
  require_forwarded(t, "decapsulation", packet);
  for (const auto inner : {Ecn::ect0, Ecn::ect1, Ecn::ce, Ecn::not_ect}) {
    for (const auto outer : ecn_values) expect_ecn_pair(t, packet, inner, outer);
  }
}

void mark_survives(SwitchTrial& t, const std::string& what, TestPacket packet) {
  require_forwarded(t, what, packet);
  for (const auto ecn : ecn_values) {
    packet.tunnel->ip.ecn = ecn;
    expect_forward(t, srv6::ecn_on_the_way, fmt::format("{} through {}", name(ecn), what), packet,
                   "host2", has_ecn(ecn));
  }
}

void judge_mode(SwitchTrial& t, const std::string& what, std::optional<bool> uniform, bool as_pipe,
                bool as_uniform, const Answer& answer) {
  const auto observed = what + (as_pipe      ? " follows the pipe model"
                                : as_uniform ? " follows the uniform model"
                                             : " follows neither model");
  if (!uniform) return t.judge(srv6::tunnel_modes, Verdict::skip, no_limit, observed);
  t.require(srv6::tunnel_modes, *uniform ? as_uniform : as_pipe,
            *uniform ? "the uniform model" : "the pipe model", observed, answer.frames);
}

void modes_are_as_configured(SwitchTrial& t) {
  const auto& [tunnels, dscp] = std::tie(t.settings.tunnels, t.settings.dscp);
  auto packet = tunnelled(t, path({plan::dt6}));
  packet.ip.dscp = dscp.lossy;
  packet.ip.hop_limit = 50;
  packet.tunnel->ip.dscp = dscp.lossless;
  packet.tunnel->ip.hop_limit = 20;
  const auto out = require_forwarded(t, "decapsulation", packet);
  const auto inner = out.forwarded->ip().header;
  judge_mode(t, "the DSCP at decapsulation", tunnels.uniform_dscp, inner.dscp == dscp.lossy,
             inner.dscp == dscp.lossless, out);
  judge_mode(t, "the hop limit at decapsulation", tunnels.uniform_hop_limit,
             inner.hop_limit == 49 || inner.hop_limit == 50,
             inner.hop_limit >= 18 && inner.hop_limit <= 20, out);

  auto steered = steered_packet(t, IpVersion::v6);
  steered.ip.dscp = dscp.lossy;
  steered.ip.hop_limit = 30;
  const auto in = require_forwarded(t, "encapsulation", steered);
  const auto outer = in.forwarded->ip().header;
  // In the pipe model the outer values are the headend's to choose.
  if (tunnels.uniform_dscp == true)
    judge_mode(t, "the DSCP at the headend", true, outer.dscp != dscp.lossy,
               outer.dscp == dscp.lossy, in);
  const bool copied = outer.hop_limit >= 28 && outer.hop_limit <= 30;
  if (tunnels.uniform_hop_limit == true)
    judge_mode(t, "the hop limit at the headend", true, !copied, copied, in);
}

void each_flow_has_a_label(SwitchTrial& t) {
  const auto vary = [](TestPacket& packet, std::uint32_t sequence) {
    packet.source_port = static_cast<std::uint16_t>(0xc000 + sequence % labelled_flows);
    packet.psn = sequence;
  };
  const auto& flow = t.send({.from = "host1",
                             .packet = steered_packet(t, IpVersion::v6),
                             .vary = vary,
                             .count = 4 * labelled_flows,
                             .packets_per_second = 1000});
  if (flow.lost() > labelled_flows) throw Inconclusive("the headend forwarded too few packets");
  std::map<std::uint32_t, const Seen*> firsts;
  std::set<std::uint32_t> labels;
  Frames unsteady;
  for (const auto& packet : flow.arrived) {
    const auto label = packet.ip().header.flow_label;
    const auto* first = firsts.try_emplace(packet.sequence % labelled_flows, &packet).first->second;
    if (unsteady.empty() && first->ip().header.flow_label != label)
      unsteady = {cite(*first), cite(packet)};
    labels.insert(label);
  }
  t.require(srv6::sets_label, unsteady.empty(), "one label for each inner flow",
            unsteady.empty() ? "each kept its label" : "a flow's label changed", unsteady);
  t.require(srv6::sets_label, labels.size() >= labelled_flows / 2,
            "labels that tell inner flows apart",
            fmt::format("{} inner flows got {} different labels", firsts.size(), labels.size()),
            {cite(flow.arrived.front()), cite(flow.arrived.back())});
}

void full_headend(SwitchTrial& t) { headend_builds_the_srh(t, srv6::encaps, SrhForm::full); }
void reduced_headend(SwitchTrial& t) {
  headend_builds_the_srh(t, srv6::encaps_reduced, SrhForm::reduced);
}
void dt6_carries_ecn(SwitchTrial& t) { ecn_is_carried_inwards(t, plan::dt6, IpVersion::v6); }
void dt4_carries_ecn(SwitchTrial& t) { ecn_is_carried_inwards(t, plan::dt4, IpVersion::v4); }
void shift_keeps_ecn(SwitchTrial& t) {
  mark_survives(t, "a shift", tunnelled(t, path({"fcbb:bb00:100:200::"}), SrhForm::reduced));
}
void psp_keeps_ecn(SwitchTrial& t) {
  mark_survives(t, "PSP", tunnelled(t, path({plan::psp, "2001:db8:f::1"})));
}

}  // namespace

SwitchCases srv6_tunnel_cases() {
  using namespace srv6;
  const std::vector<std::string> ports{"host2", "host3"};
  const std::vector<std::string> headend{"srv6-transit", "srv6-encaps"};
  return {{"srv6/encaps",
           "H.Encaps builds a right SRH, and lowers the inner hop limit",
           {encaps},
           ports,
           headend,
           full_headend},
          {"srv6/encaps-red",
           "H.Encaps.Red leaves the first segment out",
           {encaps_reduced},
           ports,
           {"srv6-transit", "srv6-encaps-red"},
           reduced_headend},
          {"srv6/flow-labels",
           "The headend gives each inner flow a label of its own",
           {sets_label},
           ports,
           headend,
           each_flow_has_a_label},
          {"srv6/ecn-encaps",
           "The headend copies the ECN bits outwards",
           {ecn_outward},
           ports,
           headend,
           ecn_is_copied_outwards},
          {"srv6/ecn-dt6",
           "End.DT6 carries a congestion mark inwards",
           {ecn_inward},
           ports,
           {"srv6-transit", "srv6-dt6"},
           dt6_carries_ecn},
          {"srv6/ecn-dt4",
           "End.DT4 carries a congestion mark inwards",
           {ecn_inward},
           ports,
           {"srv6-transit", "srv6-dt4"},
           dt4_carries_ecn},
          {"srv6/ecn-shift",
           "The ECN bits survive a shift",
           {ecn_on_the_way},
           ports,
           {"srv6-transit", "srv6-un"},
           shift_keeps_ecn},
          {"srv6/ecn-psp",
           "The ECN bits survive PSP",
           {ecn_on_the_way},
           ports,
           {"srv6-transit", "srv6-psp"},
           psp_keeps_ecn},
          {"srv6/tunnel-modes",
           "DSCP and hop limit follow the configured model",
           {tunnel_modes},
           ports,
           {"srv6-transit", "srv6-dt6", "srv6-encaps"},
           modes_are_as_configured}};
}

}  // namespace wireproof
