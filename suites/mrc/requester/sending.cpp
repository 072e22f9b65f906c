#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_requester.h"

namespace wireproof {
namespace {

void expect_full_packets(ToRequester& qp, const Work& work) {
  qp.post_work(work);
  const auto last = static_cast<std::int64_t>(work.count) *
                        ((work.size + qp.settings.pmtu - 1) / qp.settings.pmtu) -
                    1;
  const auto& first = *qp.await_copy(0, 1);
  qp.require(mrc::full_packets, first.payload_size == qp.settings.pmtu,
             fmt::format("{} bytes in the first packet", qp.settings.pmtu),
             fmt::format("{} bytes in {}", first.payload_size, describe(first)), &first);
  const auto& final = *qp.await_copy(last, 1);
  qp.require(mrc::asks_when_idle, final.ack_request, "AR in the last packet", describe(final),
             &final);
  qp.expect_done(mrc::reth_in_each);
}

void messages_are_cut_into_packets(MrcDialogue& t) {
  for (const auto version : t.versions()) {
    t.part(fmt::format("IPv{}", static_cast<unsigned>(version)), [&] {
      ToRequester qp(t, {.ip = version});
      expect_full_packets(qp, {.size = 3 * qp.settings.pmtu + 1, .count = 3});
    });
  }
  t.part("WRITEs among WriteIMMs", [&] {
    ToRequester qp(t);
    const auto size = 2 * qp.settings.pmtu + 2;
    std::uint32_t offset = 0;
    for (const auto verb :
         {Verb::write_immediate, Verb::write, Verb::write_immediate, Verb::write_immediate}) {
      qp.post_work({.verb = verb, .size = size, .offset = offset, .remote_address = offset});
      offset += size;
    }
    qp.expect_done(mrc::meth_in_each);
    std::vector<std::uint16_t> numbers;
    for (const auto& packet : qp.box.data) {
      if (packet.has_immediate() && !packet.retransmit) numbers.push_back(packet.rqmsn);
    }
    const auto span = static_cast<std::uint16_t>(numbers.back() - numbers.front());
    qp.require(mrc::meth_in_each, span == 2, "an rqmsn that steps once for each WriteIMM",
               fmt::format("it stepped {} times over three WriteIMMs", span));
  });
}

void srv6_has_one_srh(MrcDialogue& t) {
  ToRequester qp(t, {.ip = IpVersion::v6});
  qp.post_packets(32);
  const auto& first = *qp.await_copy(0, 1);
  qp.require(mrc::one_srh, first.tunnel && (!first.tunnel->srh || !first.tunnel->srh->malformed()),
             "an outer header, with a well-formed SRH or none",
             first.tunnel ? "it has an outer header" : "it has no outer header", &first);
  t.pause();
}

void completions_keep_their_order(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToRequester qp(t);
  std::optional<MrcDatagram> held;
  qp.box.passes_in = [&](MrcDatagram& packet) {
    if (qp.is_packet(packet, 0)) held = packet;
    return !qp.is_packet(packet, 0);
  };
  qp.post_work({.size = 64, .count = 3});
  qp.await_copy(2, 1);
  qp.await_copy(0, 1);
  t.pause();
  qp.require(mrc::completes_in_order, qp.completions().empty(),
             "no completion before the first message's",
             fmt::format("{} completions", qp.completions().size()));
  qp.deliver(held.value());
  for (std::uint32_t index = 0; index < 3; ++index) {
    const auto done = qp.expect_completion(Status::success, mrc::completes_in_order);
    qp.require(mrc::completes_in_order, done.index == index,
               fmt::format("work request {} next", index),
               fmt::format("work request {} completed", done.index));
  }
}

void only_an_ack_completes(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToRequester qp(t);
  std::optional<MrcDatagram> ack;
  qp.box.passes_out = [&](MrcDatagram& packet) {
    if (packet.is(MrcOpcode::ack)) ack = packet;
    return !packet.is(MrcOpcode::ack);
  };
  qp.post_packets(1);
  if (!t.await([&] { return ack.has_value(); }))
    throw Inconclusive("the NIC sent no WRITE that could be acknowledged");
  t.pause();
  qp.require(mrc::waits_for_ack, qp.completions().empty(), "no completion on a SACK",
             fmt::format("{} completions", qp.completions().size()));
  t.link.send(ack.value());
  qp.expect_done(mrc::waits_for_ack);
}

void requester_wraps(MrcDialogue& t) {
  auto options = timed(t);
  options.first_psn = Psn(0xfffff0);
  ToRequester qp(t, options);
  qp.box.passes_in = [](MrcDatagram& packet) {
    return !packet.is_data() || packet.psn != Psn(0) || packet.retransmit;
  };
  qp.post_packets(48);
  qp.expect_done(mrc::wraps, 4 * mrc_timeout(qp.settings.timeout));
}

void requester_ignores_reserved_bits(MrcDialogue& t) {
  ToRequester qp(t);
  qp.box.passes_out = [](MrcDatagram& packet) {
    packet.reserved_byte = 0xff;
    packet.reserved_bits = 0xf;
    return true;
  };
  qp.post_packets(16);
  qp.await_copy(0, 1);
  qp.expect_done(mrc::ignores_reserved);
}

void probe_answer_acknowledges_nothing(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToRequester qp(t, timed(t));
  qp.box.passes_in = [](MrcDatagram& packet) { return !packet.is_data() || packet.retransmit; };
  qp.post_packets(1);
  const auto& first = *qp.await_copy(0, 1);
  MrcHeaders answer{
      .opcode = MrcOpcode::sack, .psn = first.psn, .answers_probe = true, .cack = first.psn + -1};
  t.readings().set_ids(answer, qp.handle.number, qp.own_qp);
  t.link.send(
      qp.own().addressed(answer, qp.own().way_back(first), t.link.peer.profile.control_dscp));
  qp.expect_done(mrc::ignores_probe_psn, 4 * mrc_timeout(qp.settings.timeout));
}

void expect_no_retry(ToRequester& qp, const Requirement& rule, Status status) {
  qp.t.loop.sleep(2 * mrc_timeout(qp.settings.timeout));
  qp.require(rule, qp.box.data.size() == 1, "no resend",
             fmt::format("{} resends", qp.box.data.size() - 1));
  if (qp.t.has_host()) qp.expect_completion(status, rule);
}

void fatal_answers_end_it(MrcDialogue& t) {
  const auto withhold = [](ToRequester& qp, const std::function<void(const MrcDatagram&)>& answer) {
    qp.box.passes_in = [&qp, answer](MrcDatagram& packet) {
      if (packet.is_data() && qp.box.data.size() == 1) answer(packet);
      return !packet.is_data();
    };
    qp.post_packets(1);
    qp.await_copy(0, 1);
  };
  for (const auto& nak : {std::pair{invalid_request, Status::remote_invalid_request},
                          {remote_access_error, Status::remote_access},
                          {remote_operational_error, Status::remote_operation}}) {
    t.part(fmt::format("NAK {:#04x}", nak.first), [&] {
      ToRequester qp(t, timed(t));
      withhold(qp, [&](const MrcDatagram& packet) { qp.send_nak(packet, nak.first); });
      expect_no_retry(qp, mrc::obeys_naks, nak.second);
    });
  }
  t.part("NACK 0x19", [&] {
    ToRequester qp(t, timed(t));
    withhold(
        qp, [&](const MrcDatagram& packet) { qp.send_nack(packet, NackReason::unexpected_event); });
    expect_no_retry(qp, mrc::fatal_nack, Status::remote_operation);
  });
}

}  // namespace

MrcCases mrc_sending_cases() {
  using namespace mrc;
  return {{"mrc/requester/write",
           "Messages are cut into well-formed packets",
           {full_packets, reth_in_each, meth_in_each, asks_when_idle, valid_icrc, no_udp_checksum,
            one_port, known_packets, classes},
           messages_are_cut_into_packets},
          {"mrc/requester/srv6",
           "With an SRv6 profile, a packet has at most one SRH",
           {one_srh},
           srv6_has_one_srh,
           true},
          {"mrc/requester/completion-order",
           "Work requests complete in the order of posting",
           {completes_in_order},
           completions_keep_their_order},
          {"mrc/requester/sack-is-no-ack",
           "Only a Transport ACK completes",
           {waits_for_ack},
           only_an_ack_completes},
          {"mrc/requester/psn-wrap",
           "A loss where the PSN wraps is made good",
           {wraps},
           requester_wraps},
          {"mrc/requester/reserved-bits",
           "Reserved bits in feedback are ignored",
           {ignores_reserved},
           requester_ignores_reserved_bits},
          {"mrc/requester/probe-answer",
           "The PSN in the BTH of a probe's answer acknowledges nothing",
           {ignores_probe_psn},
           probe_answer_acknowledges_nothing},
          {"mrc/requester/fatal-answers",
           "A NAK or an UNEXP_EVENT ends the connection",
           {obeys_naks, fatal_nack},
           fatal_answers_end_it}};
}

}  // namespace wireproof
