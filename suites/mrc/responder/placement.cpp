#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_responder.h"

namespace wireproof {
namespace {

void write_is_acknowledged(MrcDialogue& t) {
  for (const auto version : t.versions()) {
    t.part(fmt::format("IPv{}", static_cast<unsigned>(version)), [&] {
      ToResponder qp(t, {.ip = version});
      for (const std::int64_t index : {0, 1, 2, 3}) {
        const auto request = qp.write(index, 61 + index);
        const auto replies = qp.exchange({request});
        const auto* ack = replies.last(MrcOpcode::ack);
        qp.require(mrc::acknowledges, ack != nullptr && !ack->is_nak() && ack->psn == request.psn,
                   fmt::format("an ACK with the PSN {}", request.psn.value()), replies.text());
        qp.expect_placed(mrc::acknowledges, {request});
        const auto* sack = replies.last(MrcOpcode::sack);
        qp.require(mrc::sacks_requests, sack != nullptr, "a SACK", replies.text());
        qp.require(mrc::names_trigger, sack->trigger() == request.psn,
                   fmt::format("a SACK for the PSN {}", request.psn.value()), describe(*sack),
                   sack);
        const std::set<std::uint32_t> ids{sack->source_id, sack->destination_id};
        qp.require(
            mrc::names_queue_pairs, ids == std::set{qp.own_qp & 0xffff, qp.handle.number & 0xffff},
            "the ids of the two queue pairs",
            fmt::format("the ids {:#x} and {:#x}", sack->source_id, sack->destination_id), sack);
      }
    });
  }
}

void every_form_is_taken(MrcDialogue& t) {
  ToResponder qp(t, {.ip = IpVersion::v6});
  std::vector packets{qp.write(0), qp.write(1), qp.write(2)};
  const std::vector last_hop{t.config.sid.value_or(packets[0].ip.destination)};
  packets[1].send_along(last_hop, SrhForm::reduced);
  packets[2].send_along(last_hop, SrhForm::full);
  const std::array forms{"a stripped request", "a request in its outer header",
                         "a request with an SRH"};
  for (std::size_t i = 0; i < packets.size(); ++i) {
    const auto replies = qp.exchange({packets[i]});
    qp.require(mrc::takes_every_form, replies.acknowledge(packets[i].psn, t.readings()),
               std::string(forms[i]) + " to be acknowledged",
               std::string(forms[i]) + " drew " + replies.text());
  }
  qp.expect_placed(mrc::takes_every_form, packets);
}

void any_order_is_placed(MrcDialogue& t) {
  ToResponder qp(t);
  std::vector<MrcDatagram> packets;
  for (std::uint16_t number = 0; number < 3; ++number) {
    for (const auto& packet : qp.message(4L * number, 4, number)) packets.push_back(packet);
  }
  packets.back().ack_request = true;
  std::ranges::shuffle(packets, t.context.random);
  if (packets.front().psn == qp.psn(0)) std::swap(packets.front(), packets.back());
  qp.expect_accepted(mrc::places_out_of_order, packets);
  qp.expect_placed(mrc::places_out_of_order, packets);
}

void expect_immediates(ToResponder& qp, const Requirement& rule, std::uint32_t count) {
  for (std::uint32_t number = 0; number < count; ++number) {
    const auto done = qp.expect_completion(Status::success, rule);
    qp.require(rule, done.immediate == 100 + number, fmt::format("the value {} next", 100 + number),
               fmt::format("a completion with the value {}", done.immediate));
  }
  qp.require(rule, qp.completions().empty(), fmt::format("{} completions", count),
             fmt::format("{} completions", count + qp.completions().size()));
}

void duplicates_are_not_executed(MrcDialogue& t) {
  ToResponder qp(t);
  qp.post_receives(8);
  const std::vector packets{qp.write_immediate(0, 0), qp.write_immediate(1, 1),
                            qp.write_immediate(2, 2)};
  for (const std::size_t index : {0, 2}) {
    qp.sack_for({packets[index]});
    auto again = packets[index];
    again.retransmit = true;
    qp.expect_accepted(mrc::takes_duplicates, {again});
  }
  qp.expect_accepted(mrc::takes_duplicates, {packets[1]});
  if (t.has_host()) expect_immediates(qp, mrc::takes_duplicates, 3);
}

void responder_wraps(MrcDialogue& t) {
  ToResponder qp(t, {.first_psn = Psn(0xfffffd)});
  auto packets = qp.message(0, 6, 0);
  packets.back().ack_request = packets[3].retransmit = true;
  const auto before = qp.exchange({packets[0], packets[1], packets[2], packets[4], packets[5]});
  qp.require(mrc::wraps, !before.acknowledge(Psn(0), t.readings()),
             "no acknowledgement of the PSN 0, which was lost", before.text());
  const auto after = qp.exchange({packets[3]});
  const auto* ack = after.last(MrcOpcode::ack);
  qp.require(mrc::wraps, ack != nullptr && !ack->is_nak() && ack->psn == Psn(2),
             "an ACK with the PSN 2", after.text());
  qp.expect_placed(mrc::wraps, packets);
}

void immediates_wait_their_turn(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToResponder qp(t);
  qp.post_receives(8);
  qp.sack_for({qp.write_immediate(3, 2), qp.write_immediate(2, 1), qp.write_immediate(1, 0)});
  qp.require(mrc::holds_immediate, qp.completions().empty(),
             "no completion while a packet is missing",
             fmt::format("{} completions", qp.completions().size()));
  qp.exchange({qp.write(0)});
  expect_immediates(qp, mrc::orders_immediates, 3);
}

void window_has_an_edge(MrcDialogue& t) {
  ToResponder qp(t);
  const std::int64_t window = qp.settings.mpr * psns_per_mpr;
  const auto beyond = qp.offer({qp.write(window)});
  qp.require(mrc::guards_window, !beyond.acknowledge(qp.psn(window), t.readings()),
             "no acknowledgement of cack + W + 1", beyond.text());
  t.infer(Disputed::beyond_window, beyond.last(MrcOpcode::nack) != nullptr);
  qp.expect_untouched(mrc::guards_window);
  qp.expect_accepted(mrc::guards_window, {qp.write(window - 1)});
}

}  // namespace

MrcCases mrc_placement_cases() {
  using namespace mrc;
  return {{"mrc/responder/write",
           "A WRITE is placed, and answered with well-formed packets",
           {acknowledges, plain_syndrome, sacks_requests, names_trigger, names_queue_pairs,
            valid_icrc, no_udp_checksum, one_port, known_packets, clean_control, classes},
           write_is_acknowledged},
          {"mrc/responder/encapsulations",
           "A request is taken with or without its outer header",
           {takes_every_form},
           every_form_is_taken},
          {"mrc/responder/out-of-order",
           "Shuffled messages are placed",
           {places_out_of_order},
           any_order_is_placed},
          {"mrc/responder/duplicates",
           "A duplicate is acknowledged, and not executed",
           {takes_duplicates},
           duplicates_are_not_executed},
          {"mrc/responder/psn-wrap",
           "A loss where the PSN wraps is made good",
           {wraps},
           responder_wraps},
          {"mrc/responder/immediates",
           "WriteIMMs complete in order, once all before them is in",
           {holds_immediate, orders_immediates},
           immediates_wait_their_turn},
          {"mrc/responder/window-edge",
           "The window's last PSN is taken, and the next is not",
           {guards_window},
           window_has_an_edge}};
}

}  // namespace wireproof
