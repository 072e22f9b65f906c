#include <fmt/core.h>

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/mrc/to_responder.h"

namespace wireproof {
namespace {

using Spoil = std::function<void(MrcDatagram&, const ToResponder&)>;
using Spoils = std::vector<std::pair<const char*, Spoil>>;

void strangers_are_dropped(MrcDialogue& t) {
  const Spoils spoils{{"a wrong iCRC", [](auto& packet, auto&) { packet.intact = false; }},
                      {"an unknown queue pair", [](auto& packet, auto&) { packet.qp ^= 0x7a5a00; }},
                      {"a wrong P_Key", [](auto& packet, auto&) { packet.p_key = 0x9234; }}};
  for (const auto& spoil : spoils) {
    t.part(spoil.first, [&] {
      ToResponder qp(t);
      auto packet = qp.write(0);
      spoil.second(packet, qp);
      const auto replies = qp.offer({packet});
      qp.require(mrc::drops_strangers, !replies.acknowledge(packet.psn, t.readings()),
                 "no acknowledgement", replies.text());
      qp.expect_untouched(mrc::drops_strangers);
      qp.expect_accepted(mrc::drops_strangers, {qp.write(0)});
    });
  }
}

void expect_naks(MrcDialogue& t, const Requirement& rule, std::uint8_t syndrome,
                 const Spoils& spoils) {
  for (const auto& spoil : spoils) {
    t.part(spoil.first, [&] {
      ToResponder qp(t);
      auto packet = qp.write(0);
      spoil.second(packet, qp);
      qp.expect_nak(rule, {packet}, syndrome);
      if (syndrome == remote_access_error) qp.expect_untouched(rule);
      if (!packet.is_known()) qp.expect_ended(rule, 0);
    });
  }
}

void memory_is_guarded(MrcDialogue& t) {
  const auto at_the_end = [&t](MrcDatagram& packet, const ToResponder& qp) {
    packet.reth.virtual_address += (t.config.fixed ? t.config.fixed->memory : qp.shape.memory) - 32;
  };
  expect_naks(t, mrc::guards_memory, remote_access_error,
              {{"a wrong key", [](auto& packet, auto&) { packet.reth.r_key ^= 0x5a5a00; }},
               {"an address before the region",
                [](auto& packet, auto&) { packet.reth.virtual_address -= 32; }},
               {"a payload past the region's end", at_the_end}});
}

void sizes_are_checked(MrcDialogue& t) {
  const auto short_first = [](MrcDatagram& packet, const ToResponder& qp) {
    packet = qp.message(0, 2, 0).front();
    packet.payload.resize(qp.settings.pmtu - 4);
  };
  expect_naks(t, mrc::checks_sizes, invalid_request,
              {{"a First below the PMTU", short_first},
               {"an Only above the PMTU",
                [](auto& packet, auto& qp) { packet = qp.write(0, qp.settings.pmtu + 4); }},
               {"an Only that is longer than its message",
                [](auto& packet, auto&) { packet.reth.length -= 4; }}});
}

void opcodes_are_checked(MrcDialogue& t) {
  expect_naks(t, mrc::checks_opcodes, invalid_request,
              {{"the opcode 0xc4", [](auto& packet, auto&) { packet.opcode = MrcOpcode{0xc4}; }},
               {"the opcode 0xcc", [](auto& packet, auto&) { packet.opcode = MrcOpcode{0xcc}; }}});
}

void immediate_needs_a_receive(MrcDialogue& t) {
  t.need(t.has_host(), "with an agent");
  ToResponder qp(t);
  qp.expect_nak(mrc::no_receive, {qp.write_immediate(0, 0)}, remote_operational_error);
  qp.expect_ended(mrc::no_receive, 1);
}

/// A NIC may have more slots than it promises.
void immediates_need_slots(MrcDialogue& t) {
  constexpr std::uint16_t most_tried = 100;
  ToResponder qp(t);
  qp.post_receives(most_tried);
  const auto burst = [&](std::uint32_t from, std::uint32_t to) {
    std::vector<MrcDatagram> packets;
    for (auto number = from; number < to; ++number)
      packets.push_back(qp.write_immediate(number + 1, static_cast<std::uint16_t>(number)));
    return packets;
  };
  const auto promised = qp.settings.immediates;
  t.need(promised > 0 && promised < most_tried, "that holds fewer than 100 WriteIMMs");
  qp.expect_accepted(mrc::too_many_immediates, burst(0, promised));
  const auto replies = qp.exchange(burst(promised, most_tried));
  const auto* nak = replies.nak();
  if (nak == nullptr && replies.acknowledge(qp.psn(most_tried), t.readings()))
    throw Unsupported("the NIC holds 100 WriteIMMs, so it could not be overrun");
  qp.require(mrc::too_many_immediates, nak != nullptr && nak->aeth.syndrome == invalid_request,
             "NAK 0x61", nak != nullptr ? describe(*nak) : replies.text(), nak);
}

void exhaustion_draws_nacks(MrcDialogue& t) {
  constexpr std::int64_t batch = 32;
  ToResponder qp(t);
  const auto count = std::min<std::int64_t>(qp.settings.mpr * psns_per_mpr, 256) - 1;
  std::set<std::uint32_t> refused;
  for (std::int64_t first = 1; first <= count; first += batch) {
    std::vector<MrcDatagram> packets;
    for (auto index = first; index < first + batch && index <= count; ++index)
      packets.push_back(qp.write(index));
    for (const auto& reply : qp.offer(packets)) {
      const bool for_room = reply.reason == NackReason::no_bitmap ||
                            reply.reason == NackReason::no_buffer ||
                            reply.reason == NackReason::no_resource;
      if (reply.is(MrcOpcode::nack) && for_room) refused.insert(reply.nack_psn.value());
    }
  }
  const std::int64_t held = qp.state().out_of_order;
  if (held == count)
    throw Unsupported(
        fmt::format("the NIC holds {} packets out of order, so it could not be exhausted", count));
  qp.require(mrc::nacks_exhaustion, held + std::ssize(refused) >= count,
             "a NACK for each packet that is not held",
             fmt::format("of {} packets it holds {}, and NACKed {}", count, held, refused.size()));
}

}  // namespace

MrcCases mrc_error_cases() {
  using namespace mrc;
  return {{"mrc/responder/strangers",
           "A damaged or foreign packet is dropped",
           {drops_strangers},
           strangers_are_dropped},
          {"mrc/responder/access",
           "A wrong key or address draws a NAK, and touches nothing",
           {guards_memory},
           memory_is_guarded},
          {"mrc/responder/sizes",
           "A payload of the wrong size draws a NAK",
           {checks_sizes},
           sizes_are_checked},
          {"mrc/responder/opcodes",
           "An opcode that MRC lacks draws a NAK",
           {checks_opcodes},
           opcodes_are_checked},
          {"mrc/responder/no-receive",
           "A WriteIMM without a receive draws a NAK, and never RNR",
           {no_receive},
           immediate_needs_a_receive},
          {"mrc/responder/immediate-slots",
           "One WriteIMM too many draws a NAK",
           {too_many_immediates},
           immediates_need_slots},
          {"mrc/responder/exhaustion",
           "A packet for which there is no room draws a NACK",
           {nacks_exhaustion},
           exhaustion_draws_nacks}};
}

}  // namespace wireproof
