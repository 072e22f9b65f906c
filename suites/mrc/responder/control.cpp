#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_responder.h"

namespace wireproof {
namespace {

constexpr std::size_t trimmed_size = 128;

Trim trim_to(const MrcDialogue& t, const char* dscp, std::size_t size, bool keeps_length = false) {
  t.need(t.config.dscp.contains(dscp), fmt::format("that declares the DSCP '{}'", dscp));
  return {size, t.config.dscp.at(dscp), keeps_length};
}

/// A switch may correct the IP length of a trim or leave it, and a NIC need take only one of the
/// two.
Replies replies_to_trim(ToResponder& qp, const MrcDatagram& packet, const char* dscp) {
  const bool prefers_stale = qp.t.settings.readings.other(Disputed::trimmed_length);
  auto replies = qp.exchange({packet}, trim_to(qp.t, dscp, trimmed_size, prefers_stale));
  if (!replies.empty()) return replies;
  replies = qp.exchange({packet}, trim_to(qp.t, dscp, trimmed_size, !prefers_stale));
  if (!replies.empty()) qp.t.infer(Disputed::trimmed_length, !prefers_stale);
  return replies;
}

void trim_is_not_received(MrcDialogue& t) {
  ToResponder qp(t);
  for (const auto& trim :
       {trim_to(t, "trimmed", trimmed_size), trim_to(t, "trimmed", trimmed_size, true),
        trim_to(t, "trimmed", SIZE_MAX)}) {
    auto replies = qp.offer({qp.write(0, 256)}, trim);
    replies.push_back(qp.state());
    const auto* form =
        trim.size == SIZE_MAX ? "a whole packet with the trim DSCP" : "a trimmed packet";
    // A SACK that a trim draws may name it, and must not count it.
    const auto is_counted = [&](const MrcHeard& reply) {
      return (reply.is(MrcOpcode::sack) ? reply.cack : reply.psn) == qp.psn(0) &&
             !reply.is(MrcOpcode::nack);
    };
    qp.require(mrc::trim_is_no_arrival, std::ranges::none_of(replies, is_counted),
               fmt::format("no acknowledgement of {}", form), replies.text());
    qp.expect_untouched(mrc::trim_is_no_arrival);
  }
}

void trim_draws_a_nack(MrcDialogue& t) {
  t.need(t.offers("trim-nack"), "that declares trim-nack");
  ToResponder qp(t);
  for (const std::int64_t index : {0, 1}) {
    auto packet = qp.write(index, 256);
    packet.retransmit = index == 1;
    const auto replies = replies_to_trim(qp, packet, "trimmed");
    const auto* nack = replies.last(MrcOpcode::nack);
    const bool is_right =
        nack != nullptr && nack->reason == NackReason::trimmed && nack->nack_psn == packet.psn &&
        nack->retransmit == packet.retransmit &&
        nack->entropy == t.readings().entropy(packet.source_port, packet.ip.flow_label);
    qp.require(mrc::nacks_trims, is_right,
               "NACK 0x01 with the PSN, rtx and entropy of " + describe(packet),
               nack != nullptr ? fmt::format("{}, entropy {:#010x}", describe(*nack), nack->entropy)
                               : replies.text(),
               nack);
    qp.require(mrc::nack_states_length, nack->udp_length == packet.true_udp_length(),
               fmt::format("the UDP length {}", packet.true_udp_length()),
               fmt::format("the UDP length {}", nack->udp_length.value()), nack);
  }
}

void last_hop_trim_draws_its_own(MrcDialogue& t) {
  t.need(t.offers("trim-nack"), "that declares trim-nack");
  ToResponder qp(t);
  const auto replies = replies_to_trim(qp, qp.write(0, 256), "last-hop");
  const auto* nack = replies.last(MrcOpcode::nack);
  qp.require(mrc::nacks_last_hop, nack != nullptr && nack->reason == NackReason::trimmed_last_hop,
             "NACK 0x02", replies.text());
}

const MrcHeard& expect_probe_answer(ToResponder& qp, const Requirement& rule,
                                    const Replies& replies, std::uint16_t id) {
  const auto* sack = replies.last(MrcOpcode::sack);
  qp.require(rule,
             sack != nullptr && sack->answers_probe &&
                 static_cast<std::uint16_t>(sack->trigger_offset) == id,
             fmt::format("a SACK to the probe {}", id), replies.text());
  return *sack;
}

void probe_is_answered(MrcDialogue& t) {
  ToResponder qp(t);
  qp.sack_for({qp.write(0)});
  const auto before = qp.sack_for({qp.write(2)});
  const auto expect_unchanged = [&](const Requirement& rule, const MrcHeard& sack) {
    const bool same = sack.cack == before.cack && sack.out_of_order == before.out_of_order &&
                      sack.received_bytes == before.received_bytes;
    qp.require(rule, same, "the state of before: " + describe(before),
               fmt::format("{}, rcvd_bytes {}", describe(sack), sack.received_bytes), &sack);
  };
  for (const auto id : std::to_array<std::uint16_t>({0x0001, 0x9abc})) {
    expect_unchanged(mrc::answers_probes,
                     expect_probe_answer(qp, mrc::answers_probes, qp.exchange({qp.probe(id)}), id));
  }
  for (const std::int64_t index : {1, 0x123456}) {
    auto probe = qp.probe(static_cast<std::uint16_t>(index + 1));
    probe.psn = qp.psn(index);
    const auto sack =
        expect_probe_answer(qp, mrc::ignores_probe_psn, qp.exchange({probe}), probe.probe_id);
    expect_unchanged(mrc::ignores_probe_psn, sack);
    qp.require(mrc::ignores_probe_psn, sack.psn != probe.psn || probe.psn == Psn(),
               "another PSN than the probe's in the BTH",
               fmt::format("the PSN {} in the BTH", sack.psn.value()), &sack);
  }
}

void responder_ignores_reserved_bits(MrcDialogue& t) {
  ToResponder qp(t);
  qp.state();
  auto probe = qp.probe(7);
  probe.reserved_byte = 0xff;
  probe.reserved_bits = 0xf;
  expect_probe_answer(qp, mrc::ignores_reserved, qp.exchange({probe}), 7);
}

void endpoint_operations_are_answered(MrcDialogue& t) {
  for (const auto op : {EndpointOp::ev_probe, EndpointOp::port_status}) {
    t.part("", [&] {
      ToResponder qp(t);
      const auto request = qp.endpoint_request(op, 0x7234);
      const auto replies = qp.exchange({request});
      const auto* answer = replies.last(MrcOpcode::endpoint_response);
      qp.require(op == EndpointOp::ev_probe ? mrc::answers_ev_probes : mrc::answers_port_status,
                 answer != nullptr && answer->qp == endpoint_qp && answer->op == op &&
                     (answer->psn.value() & 0xffff) == 0x7234,
                 "the answer to " + describe(request) + ", for queue pair 2", replies.text(),
                 answer);
    });
  }
}

}  // namespace

MrcCases mrc_control_cases() {
  using namespace mrc;
  return {{"mrc/responder/trim-is-no-arrival",
           "A trimmed packet is neither placed nor acknowledged",
           {trim_is_no_arrival},
           trim_is_not_received},
          {"mrc/responder/trim-nack",
           "A trim draws a NACK that echoes it",
           {nacks_trims, nack_states_length},
           trim_draws_a_nack},
          {"mrc/responder/last-hop-trim",
           "A trim at the last hop draws a NACK of its own",
           {nacks_last_hop},
           last_hop_trim_draws_its_own},
          {"mrc/responder/probes",
           "A probe is answered, and changes nothing",
           {answers_probes, ignores_probe_psn},
           probe_is_answered},
          {"mrc/responder/reserved-bits",
           "Reserved bits in a probe are ignored",
           {ignores_reserved},
           responder_ignores_reserved_bits},
          {"mrc/responder/endpoint-operations",
           "EV probes and port status updates are answered",
           {answers_ev_probes, answers_port_status},
           endpoint_operations_are_answered}};
}

}  // namespace wireproof
