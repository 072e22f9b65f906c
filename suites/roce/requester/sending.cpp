#include <fmt/core.h>

#include <utility>

#include "engine/dialogue/roce/dialogue_cases.h"

namespace wireproof {
namespace {

using namespace roce;

/// Expects the packets of one SEND or WRITE, and acknowledges those that ask.
void take_message(Connection& qp, const Work& work, std::int64_t& next, std::uint32_t& messages) {
  const bool writes = work.verb == Verb::write || work.verb == Verb::write_immediate;
  const auto count = packets_for(work.size, qp.pmtu());
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto opcode = data_opcode(writes ? Operation::write : Operation::send, i == 0,
                                    i + 1 == count, has_immediate(work.verb));
    const auto heard = qp.expect(packet_with(opcode, qp.nic_psn(next++)), segmentation);
    const auto due = qp.first_memory(i * qp.pmtu(), std::min(work.size - i * qp.pmtu(), qp.pmtu()));
    qp.require(lengths, heard.payload == due,
               fmt::format("the {} bytes that were posted", due.size()),
               fmt::format("{} bytes, {}", heard.payload.size(),
                           heard.payload == due ? "the same" : "which differ"));
    if (i + 1 == count) ++messages;
    if (heard.bth.ack_req || i + 1 == count) qp.send(Ack{heard.psn(), messages});
  }
}

template <IpVersion version>
void message_sizes(Dialogue& t) {
  auto& qp = t.connect_to_requester({.ip = version});
  const auto pmtu = qp.pmtu();
  std::int64_t next = 0;
  std::uint32_t messages = 0;
  for (const auto verb : {Verb::send, Verb::send_immediate, Verb::write, Verb::write_immediate}) {
    for (const auto size : {0U, 1U, 2U, 3U, 4U, 5U, pmtu - 1, pmtu, pmtu + 1, 3 * pmtu + 1}) {
      qp.post({verb, size});
      take_message(qp, {verb, size}, next, messages);
    }
  }
}

void marks_requests(Dialogue& t) {
  for (const auto version : {IpVersion::v4, IpVersion::v6}) {
    if (!t.nic().has(version)) continue;
    t.part(fmt::format("IPv{}", static_cast<unsigned>(version)), [&] {
      auto& qp = t.connect_to_requester(marked_options(version));
      qp.post({});
      expect_marking(t, qp, expect_requests(qp, 0, 1, psn_order)[0]);
    });
  }
}

void psn_wraps(Dialogue& t) {
  auto& qp = t.connect_to_requester({.first_psn = Psn(0xfffff0)});
  qp.post({Verb::write, 4 * qp.pmtu(), 8});
  for (std::uint32_t index = 0; index < 32; ++index) {
    const auto heard = expect_requests(qp, index, 1, psn_order)[0];
    if (heard.bth.ack_req || heard.kind().ends) qp.send(Ack{heard.psn(), (index + 1) / 4});
  }
  for (int i = 0; i < 8; ++i) qp.expect_completion(Status::success, psn_order);
}

void reads_take_psns(Dialogue& t) {
  auto& qp = t.connect_to_requester();
  std::int64_t next = 0;
  std::uint32_t messages = 0;
  for (const auto size : {0U, qp.pmtu(), qp.pmtu() + 1}) {
    qp.post({Verb::read, size});
    const auto read = qp.expect(packet_with(Opcode::read_request, qp.nic_psn(next)), read_psns);
    for (const auto& response : responses_to(read, qp.pmtu(), messages + 1)) qp.send(response);
    next += packets_for(size, qp.pmtu());
    qp.post({});
    qp.expect(packet_with(Opcode::write_only, qp.nic_psn(next)), read_psns);
    qp.send(Ack{qp.nic_psn(next++), messages += 2});
  }
}

/// Acknowledges only when the NIC falls silent, and then only the newest packet that asked.
void few_acks(Dialogue& t) {
  constexpr std::uint32_t packets = 12;
  auto& qp = t.connect_to_requester();
  qp.post({Verb::write, 3 * qp.pmtu(), packets / 3});
  std::optional<Ack> owed;
  for (std::uint32_t seen = 0, turns = 0; (seen < packets || owed) && turns < 10 * packets;
       ++turns) {
    const auto heard = qp.receive(owed ? t.settings().quiet_time : t.settings().reply_timeout);
    if (!heard && !owed) break;
    if (!heard) qp.send(*std::exchange(owed, std::nullopt));
    if (heard) seen = heard->psn() - qp.nic_psn(0) + 1;
    if (heard && heard->bth.ack_req) owed = Ack{heard->psn(), seen / 3};
  }
  for (std::uint32_t i = 0; i < packets / 3; ++i)
    qp.expect_completion(Status::success, merged_acks);
}

void reads_stay_within_depth(Dialogue& t) {
  constexpr std::uint32_t depth = 2;
  constexpr std::uint32_t reads = 6;
  ConnectionOptions options;
  options.settings.read_depth = depth;
  auto& qp = t.connect_to_requester(options);
  qp.post({Verb::read, 8, reads});
  if (t.nic().host.info().atomics) qp.post({.verb = Verb::fetch_add, .count = 2});
  for (std::uint32_t answered = 0; answered < reads + (t.nic().host.info().atomics ? 2 : 0);) {
    auto waiting = expect_requests(qp, answered, 1, read_depth);
    while (waiting.size() <= depth) {
      const auto more = qp.receive(t.settings().quiet_time);
      if (!more) break;
      waiting.push_back(*more);
    }
    qp.require(read_depth, waiting.size() <= depth, fmt::format("at most {} outstanding", depth),
               fmt::format("{} outstanding", waiting.size()));
    for (const auto& request : waiting) qp.send(responses_to(request, qp.pmtu(), ++answered)[0]);
  }
}

void no_credit(Dialogue& t) {
  auto& qp = t.connect_to_requester();
  qp.post({});
  expect_requests(qp, 0, 1, psn_order);
  qp.send(Ack{.psn = qp.nic_psn(0), .msn = 1, .credits = 0});
  qp.expect_completion(Status::success, merged_acks);
  qp.post({Verb::send, 4 * qp.pmtu()});
  const auto first = qp.receive(t.settings().reply_timeout);
  if (first) qp.expect_silence(credits);
  qp.require(credits, !first || first->bth.ack_req, "at most one packet, with AckReq",
             first ? describe(*first) : "none");
  // With credit the rest must come, or the silence showed nothing.
  qp.send(Ack{.psn = qp.nic_psn(first ? 1 : 0), .msn = 1, .credits = 4});
  expect_requests(qp, first ? 2 : 1, 1, credits);
}

}  // namespace

DialogueCases requester_sending_cases() {
  const std::vector<Rule> framing{ip_header, lengths, valid_icrc, udp_header, segmentation};
  return {{"roce/requester/message-sizes/ipv4", "SENDs and WRITEs of every size and pad, over IPv4",
           framing, message_sizes<IpVersion::v4>},
          {"roce/requester/message-sizes/ipv6", "SENDs and WRITEs of every size and pad, over IPv6",
           framing, message_sizes<IpVersion::v6>},
          {"roce/requester/traffic-class",
           "Requests have the queue pair's class and hop limit",
           {traffic_class},
           marks_requests},
          {"roce/requester/psn-wrap", "PSNs from 0xfffff0 across the wrap", {psn_order}, psn_wraps},
          {"roce/requester/read-psns", "The PSNs that READs take", {read_psns}, reads_take_psns},
          {"roce/requester/merged-acks",
           "As few ACKs as a responder may send",
           {merged_acks},
           few_acks},
          {"roce/requester/read-depth",
           "READs and atomics whose responses are held back",
           {read_depth},
           reads_stay_within_depth},
          {"roce/requester/no-credit",
           "A long SEND to a responder without buffers",
           {credits},
           no_credit}};
}

}  // namespace wireproof
