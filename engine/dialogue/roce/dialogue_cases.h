#pragma once

#include "engine/dialogue/roce/dialogue.h"
#include "harness/config/settings.h"

namespace wireproof {

struct DialogueCase {
  std::string id;
  std::string title;
  std::vector<Rule> rules;
  std::function<void(Dialogue&)> script;
  /// Picks the NIC, if that is not the one with the role `nic`.
  std::string (*choose_nic)(const Testbed&) = nullptr;
};

using DialogueCases = std::vector<DialogueCase>;

DialogueCases responder_framing_cases();
DialogueCases responder_sequence_cases();
DialogueCases responder_error_cases();
DialogueCases requester_sending_cases();
DialogueCases requester_recovery_cases();
DialogueCases requester_timer_cases();
DialogueCases congestion_cases();
DialogueCases counter_cases();

/// Those of every dialogue, with their defaults.
Settings dialogue_settings();
/// Throws InputError.
DialogueSettings read_dialogue_settings(const Settings& overrides);

/// Throws InputError for a bad setting.
Case make_case(const DialogueCase& dialogue, const Settings& overrides);

// Steps that several dialogues take.

/// Expects the responses to a READ of the NIC's untouched memory. A repeated READ's may carry on
/// with Middle or Last.
void expect_read(Connection& qp, const Read& read, Rule rule, bool repeated = false);

/// Expects `count` request packets with consecutive PSNs from the NIC's `first`th.
std::vector<Heard> expect_requests(Connection& qp, std::int64_t first, std::size_t count,
                                   Rule rule);

void expect_memory(Connection& qp, std::uint32_t offset, const Buffer& wanted, const char* meaning,
                   Rule rule);

/// Judges the DSCP and hop limit of a packet from a queue pair made with `marked_options`.
ConnectionOptions marked_options(IpVersion version);
void expect_marking(Dialogue& t, Connection& qp, const Heard& heard);

}  // namespace wireproof
