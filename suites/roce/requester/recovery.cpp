#include <fmt/core.h>

#include <utility>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

void resends_from_nak(Dialogue& t) {
  t.need(!t.nic().config.selective_repeat, "without selective repeat");
  auto& qp = t.connect_to_requester();
  qp.post({Verb::write, 6 * qp.pmtu()});
  const auto first = expect_requests(qp, 0, 6, psn_order);
  qp.send(Nak{psn_sequence_error, qp.nic_psn(2)});
  const auto from_the_gap = [&](const RocePacket& heard) {
    return heard.psn() - qp.nic_psn(0) >= 0 && heard.psn() - qp.nic_psn(2) <= 0;
  };
  std::vector again{qp.expect(
      {fmt::format("a resend from PSN {} or before", qp.nic_psn(2).value()), from_the_gap},
      go_back_n)};
  const auto start = again[0].psn() - qp.nic_psn(0);
  for (const auto& heard : expect_requests(qp, start + 1, 5 - start, go_back_n))
    again.push_back(heard);
  for (const auto& heard : again) {
    const auto& original = first[heard.psn() - qp.nic_psn(0)];
    const bool same = heard.bth.opcode == original.bth.opcode && heard.reth == original.reth &&
                      heard.payload == original.payload;
    qp.require(go_back_n, same, describe(original) + " again, unchanged",
               same ? "the same" : "it differs");
  }
  qp.send(Ack{qp.nic_psn(5), 1});
  qp.expect_completion(Status::success, go_back_n);
}

void loss_in_long_message(Dialogue& t) {
  constexpr std::int32_t packets = 1024;
  auto& qp = t.connect_to_requester({.shape = {.memory = packets * 1024, .seed = 1}});
  qp.hand_to_peer();
  qp.mailbox().loses = [first = qp.nic_psn(0), lost = -1](const RocePacket& packet) mutable {
    const auto index = packet.psn() - first;
    if (!packet.kind().is_request() || index % 256 != 200 || index <= lost) return false;
    lost = index;
    return true;
  };
  qp.post({Verb::write, packets * 1024});
  t.loop().ask_until([&] { return !qp.completions().empty(); }, t.settings().reply_timeout + 5s,
                     5ms);
  std::int32_t furthest = 0;
  std::int32_t previous = -1;
  for (const auto& [psn, moment] : qp.mailbox().requests) {
    const auto index = psn - qp.nic_psn(0);
    // A step back is for the first loss at or after the packet to which it goes.
    if (index <= previous) furthest = std::max(furthest, ((200 - index) % 256 + 256) % 256);
    previous = index;
  }
  t.measure("rewound", {static_cast<double>(furthest), "packets"});
  const auto observed = fmt::format("resends began up to {} packets before the lost one", furthest);
  const auto limit = t.settings().max_rewind;
  if (limit) {
    qp.require(no_restart, furthest <= static_cast<std::int32_t>(*limit),
               fmt::format("resends from at most {} packets before the lost one", *limit),
               observed);
  } else {
    qp.add({std::string(no_restart.id), Verdict::skip, no_limit, observed});
  }
  qp.expect_completion(Status::success, delivers);
}

/// The timer is on, since a NIC may leave a lost response to it.
Connection& connect_with_timer(Dialogue& t, Duration& patience) {
  ConnectionOptions options{.shape = {.seed = 0}};
  options.settings.timeout = t.settings().timeout;
  patience = 4 * transport_timeout(t.nic().timeout(t.settings().timeout));
  return t.connect_to_requester(options);
}

void lost_response(Dialogue& t) {
  for (const auto verb : {Verb::read, Verb::fetch_add}) {
    if (verb == Verb::fetch_add && !t.nic().host.info().atomics) continue;
    t.part(verb == Verb::read ? "a READ" : "an atomic", [&] {
      Duration patience{};
      auto& qp = connect_with_timer(t, patience);
      t.nic().host.post({qp.aimed({verb}), qp.aimed({})});
      const auto first = expect_requests(qp, 0, 2, psn_order)[0];
      qp.send(Ack{qp.nic_psn(1), 2});
      qp.expect(packet_with(first.bth.opcode, first.psn()), implied_nak, patience);
      const auto early = std::ranges::count(qp.completions(), Status::success, &Completion::status);
      qp.require(implied_nak, early == 0, "no completion yet", fmt::format("{} completed", early));
      qp.send(responses_to(first, qp.pmtu(), 1)[0]);
      qp.expect_completion(Status::success, implied_nak);
    });
  }
}

void lost_middle_response(Dialogue& t) {
  Duration patience{};
  auto& qp = connect_with_timer(t, patience);
  const auto data = memory_pattern(9, 4 * qp.pmtu());
  qp.post({Verb::read, 4 * qp.pmtu()});
  const auto read = qp.expect(packet_with(Opcode::read_request, qp.nic_psn(0)), read_psns);
  const auto responses = responses_to(read, qp.pmtu(), 1, data);
  for (const auto index : {0, 2, 3}) qp.send(responses[index]);
  const auto covers_the_gap = [&](const RocePacket& heard) {
    const std::uint32_t done = qp.pmtu() * (heard.psn() - read.psn());
    return heard.bth.opcode == Opcode::read_request && done <= qp.pmtu() &&
           heard.reth.virtual_address == read.reth.virtual_address + done &&
           heard.reth.r_key == read.reth.r_key && heard.reth.length <= read.reth.length - done &&
           done + heard.reth.length >= 2 * qp.pmtu();
  };
  const auto retry = qp.expect({"the READ again, from its first or second part, with PSN, address "
                                "and length in agreement",
                                covers_the_gap},
                               read_retry, patience);
  const auto rest = Bytes(data).subspan(retry.reth.virtual_address - read.reth.virtual_address);
  for (const auto& response : responses_to(retry, qp.pmtu(), 1, rest)) qp.send(response);
  qp.expect_completion(Status::success, read_retry);
  expect_memory(qp, 0, data, "all that was read", read_retry);
}

void impossible_responses(Dialogue& t) {
  for (const auto& [label, offset, syndrome] :
       {std::tuple{"a reserved NAK code", 0, std::uint8_t{0x6f}},
        {"an ACK for an unsent PSN", 100, ack_without_credits},
        {"a stale ACK", -100, ack_without_credits}}) {
    t.part(label, [&, ghost_offset = offset, ghost_syndrome = syndrome] {
      auto& qp = t.connect_to_requester();
      qp.post({});
      expect_requests(qp, 0, 1, psn_order);
      qp.send(Ack{qp.nic_psn(ghost_offset), ghost_offset > 0 ? 1U : 0U, ghost_syndrome});
      qp.expect_silence(ignores_ghosts);
      const auto& early = qp.completions();
      qp.require(ignores_ghosts, early.empty(), "no completion",
                 early.empty() ? "none" : fmt::format("a completion: {}", name(early[0].status)));
      qp.send(Ack{qp.nic_psn(0), 1});
      qp.expect_completion(Status::success, ignores_ghosts);
    });
  }
}

void fatal_errors(Dialogue& t) {
  for (const auto& [syndrome, status] : {std::pair{invalid_request, Status::remote_invalid_request},
                                         {remote_access_error, Status::remote_access},
                                         {remote_operational_error, Status::remote_operation}}) {
    t.part(fmt::format("NAK {:#04x}", syndrome), [&, code = syndrome, error = status] {
      auto& qp = t.connect_to_requester();
      qp.post({});
      expect_requests(qp, 0, 1, psn_order);
      qp.send(Nak{code, qp.nic_psn(0)});
      qp.expect_silence(fatal_naks);
      qp.expect_completion(error, fatal_naks);
    });
  }
}

}  // namespace

DialogueCases requester_recovery_cases() {
  return {
      {"roce/requester/go-back-n",
       "A sequence NAK in the middle of a message",
       {go_back_n},
       resends_from_nak},
      {"roce/requester/long-message-loss",
       "One packet in 256 of a long message is lost",
       {no_restart, delivers},
       loss_in_long_message},
      {"roce/requester/implied-nak",
       "An ACK that passes a lost response",
       {implied_nak},
       lost_response},
      {"roce/requester/read-retry", "A lost Middle response", {read_retry}, lost_middle_response},
      {"roce/requester/ghost-responses",
       "Responses that mean nothing",
       {ignores_ghosts},
       impossible_responses},
      {"roce/requester/fatal-naks", "NAKs that end the queue pair", {fatal_naks}, fatal_errors}};
}

}  // namespace wireproof
