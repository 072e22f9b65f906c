// These cases send requests that the responder must drop or refuse.

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "engine/dialogue/mrc/to_responder.h"
#include "suites/mrc/mrc_cases.h"

namespace wireproof {
namespace {

/// A number with these bits flipped is far from any that the NIC has handed out.
constexpr std::uint32_t foreign_qp_bits = 0x7a5a00;
constexpr std::uint32_t foreign_key_bits = 0x5a5a00;
constexpr std::uint16_t foreign_p_key = 0x9234;
/// A payload is padded to a multiple of this many bytes.
constexpr std::uint32_t word = 4;

/// Turns the first WRITE of a connection into a bad one.
using Corruption = std::function<void(MrcDatagram&, const MrcToResponder&)>;

void expect_drop(MrcDialogue& dialogue, const std::string& label, const Corruption& corrupt) {
  dialogue.part(label, [&] {
    MrcToResponder qp(dialogue);
    auto packet = qp.write(0);
    corrupt(packet, qp);
    const auto replies = qp.offer({packet});
    if (const auto* claim = qp.acknowledgement_of(packet.psn, replies))
      qp.abandon_at(*claim, mrc::drops_strangers, "no acknowledgement", describe(*claim));
    qp.insist_untouched(mrc::drops_strangers);
    // The silence proves nothing unless the same packet is taken without its fault.
    qp.insist_accepted(mrc::drops_strangers, {qp.write(0)});
    qp.check(mrc::drops_strangers, true, "no acknowledgement",
             "the NIC acknowledged the packet only when it came again without the fault");
  });
}

void strangers_are_dropped(MrcDialogue& dialogue) {
  expect_drop(dialogue, "a wrong iCRC", [](auto& packet, auto&) { packet.intact = false; });
  expect_drop(dialogue, "an unknown queue pair",
              [](auto& packet, auto&) { packet.qp ^= foreign_qp_bits; });
  expect_drop(dialogue, "a wrong P_Key", [](auto& packet, auto&) { packet.p_key = foreign_p_key; });
}

void expect_access_error(MrcDialogue& dialogue, const std::string& label,
                         const Corruption& corrupt) {
  dialogue.part(label, [&] {
    MrcToResponder qp(dialogue);
    auto packet = qp.write(0);
    corrupt(packet, qp);
    qp.expect_nak(mrc::guards_memory, {packet}, remote_access_error);
    qp.insist_untouched(mrc::guards_memory);
  });
}

void memory_is_guarded(MrcDialogue& dialogue) {
  constexpr auto half_a_write = MrcToResponder::small_write / 2;
  expect_access_error(dialogue, "a wrong key",
                      [](auto& packet, auto&) { packet.reth.r_key ^= foreign_key_bits; });
  expect_access_error(dialogue, "an address before the region",
                      [](auto& packet, auto&) { packet.reth.virtual_address -= half_a_write; });
  expect_access_error(dialogue, "a payload past the region's end", [&](auto& packet, auto& qp) {
    const auto& fixed = dialogue.config.fixed;
    const auto region_size = fixed ? fixed->memory : qp.memory_size();
    packet.reth.virtual_address += region_size - half_a_write;
  });
}

void expect_length_error(MrcDialogue& dialogue, const std::string& label,
                         const Corruption& corrupt) {
  dialogue.part(label, [&] {
    MrcToResponder qp(dialogue);
    auto packet = qp.write(0);
    corrupt(packet, qp);
    qp.expect_nak(mrc::checks_sizes, {packet}, invalid_request);
  });
}

/// These are the length errors of MRC 1.0 table 6-14.
void sizes_are_checked(MrcDialogue& dialogue) {
  expect_length_error(dialogue, "a First below the PMTU", [](auto& packet, auto& qp) {
    packet = qp.message(0, 2, 0).front();
    packet.payload.resize(qp.settings.pmtu - word);
  });
  expect_length_error(dialogue, "an Only above the PMTU", [](auto& packet, auto& qp) {
    packet = qp.write(0, qp.settings.pmtu + word);
  });
  expect_length_error(dialogue, "an Only that is longer than its message",
                      [](auto& packet, auto&) { packet.reth.length -= word; });
}

void opcodes_are_checked(MrcDialogue& dialogue) {
  // These would be SEND Only and READ Request, if MRC had them.
  for (const auto opcode : std::to_array<std::uint8_t>({0xc4, 0xcc})) {
    dialogue.part(fmt::format("the opcode {:#04x}", opcode), [&] {
      MrcToResponder qp(dialogue);
      auto packet = qp.write(0);
      packet.opcode = MrcOpcode{opcode};
      qp.expect_nak(mrc::checks_opcodes, {packet}, invalid_request);
      qp.insist_ended(mrc::checks_opcodes, 0);
    });
  }
}

void immediate_needs_a_receive(MrcDialogue& dialogue) {
  dialogue.need(dialogue.has_agent(), "with an agent");
  MrcToResponder qp(dialogue);
  qp.expect_nak(mrc::no_receive, {qp.write_immediate(0, 0)}, remote_operational_error);
  qp.insist_ended(mrc::no_receive, 1);
}

/// The first packet is never sent, so the NIC must hold each WriteIMM. It may have more slots than
/// it promises.
void immediates_need_slots(MrcDialogue& dialogue) {
  constexpr std::uint16_t most_tried = 100;
  const auto& rule = mrc::too_many_immediates;
  MrcToResponder qp(dialogue);
  qp.post_receives(most_tried);
  const auto promised = qp.settings.immediates;
  dialogue.need(promised > 0 && promised < most_tried, "that holds fewer than 100 WriteIMMs");
  MrcToResponder::Packets within;
  MrcToResponder::Packets beyond;
  for (std::uint16_t number = 0; number < most_tried; ++number) {
    auto& burst = number < promised ? within : beyond;
    burst.push_back(qp.write_immediate(number + 1, number));
  }

  qp.insist_accepted(rule, within);
  const auto replies = qp.exchange(beyond);
  const auto* nak = replies.nak();
  if (nak == nullptr && qp.acknowledgement_of(beyond.back().psn, replies) != nullptr)
    throw Unsupported("the NIC holds 100 WriteIMMs, so it could not be overrun");
  if (nak == nullptr) qp.abandon(rule, "NAK 0x61", replies.text());
  qp.require_in(*nak, rule, nak->aeth.syndrome == invalid_request, "NAK 0x61", describe(*nak));
}

bool is_nack_for_room(const MrcHeaders& reply) {
  return reply.is(MrcOpcode::nack) &&
         (reply.reason == NackReason::no_bitmap || reply.reason == NackReason::no_buffer ||
          reply.reason == NackReason::no_resource);
}

/// The first packet is never sent, so the NIC must track each of the others or refuse it.
void exhaustion_draws_nacks(MrcDialogue& dialogue) {
  constexpr std::int64_t burst_size = 32;
  constexpr std::int64_t largest_window_tried = 256;
  MrcToResponder qp(dialogue);
  const std::int64_t window = qp.settings.mpr * psns_per_mpr;
  const auto count = std::min(window, largest_window_tried) - 1;
  std::set<std::uint32_t> refused;
  for (std::int64_t first = 1; first <= count; first += burst_size) {
    MrcToResponder::Packets burst;
    for (auto index = first; index < first + burst_size && index <= count; ++index)
      burst.push_back(qp.write(index));
    for (const auto& reply : qp.offer(burst)) {
      if (is_nack_for_room(reply)) refused.insert(reply.nack_psn.value());
    }
  }
  const std::int64_t held = qp.probe_state().out_of_order;
  if (held >= count && refused.empty()) {
    throw Unsupported(
        fmt::format("the NIC holds {} packets out of order, so it could not be exhausted", count));
  }
  qp.require(
      mrc::nacks_exhaustion, held + std::ssize(refused) >= count,
      "a NACK for each packet that is not held",
      fmt::format("of {} packets the NIC holds {}, and NACKed {}", count, held, refused.size()));
}

}  // namespace

Recipes mrc_error_cases() {
  using namespace mrc;
  return MrcSuite::of({
      {.id = "mrc/responder/strangers",
       .title = "A damaged or foreign packet is dropped",
       .requirements = {drops_strangers},
       .script = strangers_are_dropped},
      {.id = "mrc/responder/access",
       .title = "A wrong key or address draws a NAK, and touches nothing",
       .requirements = {guards_memory},
       .script = memory_is_guarded},
      {.id = "mrc/responder/sizes",
       .title = "A payload of the wrong size draws a NAK",
       .requirements = {checks_sizes},
       .script = sizes_are_checked},
      {.id = "mrc/responder/opcodes",
       .title = "An opcode that MRC lacks draws a NAK",
       .requirements = {checks_opcodes},
       .script = opcodes_are_checked},
      {.id = "mrc/responder/no-receive",
       .title = "A WriteIMM without a receive draws a NAK, and never RNR",
       .requirements = {no_receive},
       .script = immediate_needs_a_receive},
      {.id = "mrc/responder/immediate-slots",
       .title = "One WriteIMM too many draws a NAK",
       .requirements = {too_many_immediates},
       .script = immediates_need_slots},
      {.id = "mrc/responder/exhaustion",
       .title = "A packet for which there is no room draws a NACK",
       .requirements = {nacks_exhaustion},
       .script = exhaustion_draws_nacks},
  });
}

}  // namespace wireproof
