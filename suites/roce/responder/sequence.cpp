#include <fmt/core.h>

#include "engine/dialogue/memory_difference.h"
#include "engine/dialogue/roce/common_steps.h"
#include "harness/spec/roce.h"
#include "suites/roce/roce_cases.h"

namespace wireproof {
namespace {

/// Expects the ACK of the tester's `index`th packet, by which `messages` are complete.
void expect_ack_with_msn(RoceConnection& qp, std::int64_t index, std::uint32_t messages) {
  const auto ack = qp.expect(Ack{qp.psn(index)}, roce::acknowledges);
  qp.require(roce::msn, ack.aeth.msn == messages, fmt::format("MSN {}", messages),
             fmt::format("MSN {}", ack.aeth.msn));
}

/// Sends a message of one packet with immediate data, which must complete a receive.
void send_with_immediate(RoceConnection& qp, Opcode opcode, std::int64_t index,
                         std::uint32_t messages) {
  constexpr std::uint32_t size = 13;
  constexpr std::uint32_t immediate = 0x01020304;
  auto packet = qp.packet(Request{.opcode = opcode, .psn = qp.psn(index), .size = size});
  packet.immediate = immediate;
  qp.send(packet);
  expect_ack_with_msn(qp, index, messages);
  const auto done = qp.expect_completion(Status::success, roce::acknowledges);
  qp.require(
      roce::acknowledges, done.size == size && done.immediate == immediate,
      fmt::format("a receive of {} bytes with the immediate {:#x}", size, immediate),
      fmt::format("a receive of {} bytes with the immediate {:#x}", done.size, done.immediate),
      Basis::certain);
}

void mixed_messages(RoceDialogue& dialogue) {
  auto& qp = dialogue.connect_to_responder();
  const auto pmtu = qp.pmtu();
  const auto long_size = 2 * pmtu + 1;
  qp.send(WriteOnly{.psn = qp.psn(0)});
  expect_ack_with_msn(qp, 0, 1);

  qp.send(Request{.opcode = Opcode::write_first,
                  .psn = qp.psn(1),
                  .size = pmtu,
                  .message_size = long_size,
                  .fill = 1,
                  .ack_req = false});
  qp.send(Request{.opcode = Opcode::write_middle, .psn = qp.psn(2), .size = pmtu, .fill = 1});
  expect_ack_with_msn(qp, 2, 1);
  qp.send(Request{.opcode = Opcode::write_last, .psn = qp.psn(3), .size = 1, .fill = 1});
  expect_ack_with_msn(qp, 3, 2);
  auto wanted = qp.first_memory(0, long_size + longest_pad);
  std::fill_n(wanted.begin(), long_size, 1);
  qp.expect_memory(0, wanted, "the WRITE, and nothing of its pad", roce::acknowledges);

  qp.send(WriteOnly{.psn = qp.psn(0)});  // IBTA C9-148: a duplicate is no new message.
  std::int64_t index = 4;
  std::uint32_t messages = 2;
  for (const auto& [verb, opcode] : {std::pair{Verb::send_immediate, Opcode::send_only_immediate},
                                     {Verb::write_immediate, Opcode::write_only_immediate}}) {
    if (!dialogue.nic.has(verb) || !dialogue.has_completions()) continue;
    qp.post({.verb = Verb::receive, .size = 64, .offset = 4 * pmtu});
    send_with_immediate(qp, opcode, index++, ++messages);
  }
  qp.send(WriteOnly{.psn = qp.psn(index)});
  expect_ack_with_msn(qp, index++, ++messages);

  if (!dialogue.has_atomics()) return;
  qp.send(FetchAdd{.psn = qp.psn(index)});
  qp.expect(packet_with(Opcode::atomic_acknowledge, qp.psn(index)), roce::acknowledges);
}

void gap_draws_one_nak(RoceDialogue& dialogue) {
  need_go_back_n(dialogue);
  auto& qp = dialogue.connect_to_responder();
  qp.send(WriteOnly{.psn = qp.psn(1)});
  qp.expect(Nak{.code = psn_sequence_error, .psn = qp.psn(0)}, roce::gap_nak);
  qp.send(WriteOnly{.psn = qp.psn(2)});
  qp.expect_silence(roce::one_nak);
  qp.expect_memory(0, qp.first_memory(0, 8), "that nothing past the gap was executed",
                   roce::one_nak, Basis::certain);
}

void gap_across_wrap(RoceDialogue& dialogue) {
  need_go_back_n(dialogue);
  auto& qp = dialogue.connect_to_responder({.first_psn = Psn(0xfffffe)});
  qp.send(WriteOnly{.psn = qp.psn(0)});
  qp.expect(Ack{qp.psn(0)}, roce::acknowledges);
  qp.send(WriteOnly{.psn = qp.psn(3)});
  qp.expect(Nak{.code = psn_sequence_error, .psn = qp.psn(1)}, roce::gap_nak);
}

/// The first gap is filled by a packet with this opcode.
void second_gap_after(RoceDialogue& dialogue, Opcode opcode) {
  auto& qp = dialogue.connect_to_responder();
  qp.send(WriteOnly{.psn = qp.psn(1)});
  qp.expect(Nak{.code = psn_sequence_error, .psn = qp.psn(0)}, roce::gap_nak);
  qp.send(Request{.opcode = opcode, .psn = qp.psn(0)});
  const auto response = packet_with(Opcode::read_response_only, qp.psn(0));
  qp.expect(opcode == Opcode::read_request ? response : Ack{qp.psn(0)},
            leading_up_to(roce::resumes));
  qp.send(WriteOnly{.psn = qp.psn(2)});
  qp.expect(answer_to("the second gap", Nak{.code = psn_sequence_error, .psn = qp.psn(1)}),
            roce::resumes);
}

void second_gap(RoceDialogue& dialogue) {
  need_go_back_n(dialogue);
  for (const auto opcode : {Opcode::write_only, Opcode::read_request})
    dialogue.part(fmt::format("after a {}", info(opcode).name),
                  [&] { second_gap_after(dialogue, opcode); });
}

void duplicate_of(RoceDialogue& dialogue, Opcode opcode) {
  constexpr std::uint32_t size = 8;
  constexpr std::uint8_t first_data = 1;
  constexpr std::uint8_t changed_data = 2;
  auto& qp = dialogue.connect_to_responder();
  // A SEND that is executed again would take the third buffer.
  if (opcode == Opcode::send_only) {
    dialogue.nic.need(Verb::send);
    qp.post({.verb = Verb::receive, .size = size, .count = 3});
  }
  for (const std::uint32_t index : {0, 1}) {
    qp.send(Request{
        .opcode = opcode, .psn = qp.psn(index), .offset = size * index, .fill = first_data});
    qp.expect(Ack{qp.psn(index)}, roce::acknowledges);
  }
  qp.expect_silence(roce::acknowledges);  // After this, an ACK can only be the duplicate's.

  qp.send(Request{.opcode = opcode, .psn = qp.psn(0), .fill = changed_data});
  const auto ack = qp.expect(answer_to("the duplicate", Ack{qp.psn(1)}), roce::duplicate_write);
  qp.require(roce::duplicate_write, ack.aeth.msn == 2, "MSN 2, as before the duplicate",
             fmt::format("MSN {}", ack.aeth.msn));
  auto wanted = qp.first_memory(0, 3 * size);
  std::fill_n(wanted.begin(), 2 * size, first_data);
  qp.expect_memory(0, wanted, "that the duplicate was not executed", roce::duplicate_write,
                   Basis::certain);
}

void duplicate_data(RoceDialogue& dialogue) {
  for (const auto opcode : {Opcode::write_only, Opcode::send_only})
    dialogue.part(info(opcode).name, [&] { duplicate_of(dialogue, opcode); });
}

void duplicate_reads(RoceDialogue& dialogue) {
  auto& qp = dialogue.connect_to_responder();
  const Read whole{.psn = qp.psn(0), .size = 2 * qp.pmtu() + 100};
  const Read tail{.psn = qp.psn(1), .size = whole.size - qp.pmtu(), .offset = qp.pmtu()};
  qp.send(whole);
  expect_read_responses(qp, whole, roce::read_responses);
  for (const auto& duplicate : {whole, tail}) {
    qp.send(duplicate);
    expect_read_responses(qp, duplicate, roce::duplicate_read, ReadKind::duplicate);
  }
}

void duplicate_fetch_add(RoceDialogue& dialogue) {
  dialogue.need(dialogue.has_atomics(), "with atomics");
  auto& qp = dialogue.connect_to_responder({.shape = {.seed = 0}});
  // The word starts at 0, so the `index`th FetchAdd must find `index` in it.
  const auto add_one = [&](const char* which, std::uint32_t index, const Requirement& rule) {
    qp.send(FetchAdd{.psn = qp.psn(index)});
    const auto due = answer_to(which, packet_with(Opcode::atomic_acknowledge, qp.psn(index)));
    const auto answer = qp.expect(due, leading_up_to(rule));
    qp.require(rule, answer.original == index,
               fmt::format("the original value {} for {}", index, which),
               fmt::format("the original value {}", answer.original), Basis::certain);
  };
  add_one("the first FetchAdd", 0, roce::acknowledges);
  add_one("the duplicate", 0, roce::duplicate_atomic);
  // This shows how often the first was executed, whatever the byte order of the memory.
  add_one("the FetchAdd after the duplicate", 1, roce::duplicate_atomic);
}

void ack_follows_read(RoceDialogue& dialogue) {
  constexpr std::uint32_t responses = 32;
  auto& qp = dialogue.connect_to_responder();
  const Read read{.psn = qp.psn(0), .size = responses * qp.pmtu()};
  const WriteOnly write{.psn = qp.psn(responses), .offset = read.size};
  // The WRITE must reach the NIC while that is still sending the responses.
  const auto sent = qp.send_back_to_back(qp.packet(read), qp.packet(write));
  const auto delayed_bits = to_seconds(sent.send_delay) * dialogue.ports.port(0).speed().bps;
  if (delayed_bits > wire_bits(read.size)) {
    throw Inconclusive(fmt::format("the tester's WRITE was {} late, so the READ may have been over",
                                   format_duration(sent.send_delay)));
  }
  expect_read_responses(qp, read, leading_up_to(roce::response_order));
  qp.expect(answer_to("the WRITE, after the READ's last response", Ack{qp.psn(responses)}),
            roce::response_order);
  // A NIC that gives the READ one PSN too many takes the WRITE for a duplicate, and acknowledges
  // it.
  qp.expect_memory(write.offset, Buffer(write.size, write.fill), "the WRITE that followed the READ",
                   leading_up_to(roce::acknowledges));
}

/// A connection on which the tester's own requester sends a few messages, and drops one packet.
class LossyTransfer {
 public:
  /// The `nth` packet that carries data is dropped.
  LossyTransfer(RoceDialogue& dialogue, Verb verb, unsigned nth)
      : dialogue_(dialogue),
        verb_(verb),
        qp_(dialogue.connect_to_responder({.shape = {.seed = verb == Verb::read ? seed : 0},
                                           .settings = {.timeout = dialogue.settings.timeout}})),
        own_(qp_.hand_to_peer(verb == Verb::read ? 0 : seed).state),
        size_(5 * qp_.pmtu() / 2) {
    if (needs_receive(verb)) qp_.post({.verb = Verb::receive, .size = size_, .count = messages});
    qp_.drops = [count = 0U, nth](const RocePacket& packet) mutable {
      return packet.kind().carries_data() && ++count == nth;
    };
  }

  void start() {
    dialogue_.peer.post({.verb = verb_,
                         .size = size_,
                         .count = messages,
                         .qp = qp_.tester_qp(),
                         .remote_address = qp_.handle().address,
                         .r_key = qp_.handle().r_key});
  }

  void expect_delivered() {
    const auto& done = own_.completions;
    const auto time_for_retries = 8 * transport_timeout(dialogue_.settings.timeout);
    dialogue_.await([&] { return done.size() == messages; },
                    time_for_retries + dialogue_.time_for(most_transfers * all_bytes(), 0s));
    const auto successes = std::ranges::count(done, Status::success, &Completion::status);
    qp_.require(roce::delivers, successes == messages,
                fmt::format("{} messages complete, though a packet is lost", messages),
                fmt::format("{} messages completed", successes));
    dialogue_.await_memory();
    const auto difference = find_difference();
    qp_.require(roce::delivers, !difference, "the data that was sent",
                difference.value_or("every byte is right"), Basis::certain);
  }

 private:
  static constexpr std::uint32_t most_transfers = 10;
  static constexpr std::uint32_t messages = 4;
  static constexpr std::uint32_t seed = 5;

  std::uint32_t all_bytes() const { return messages * size_; }
  std::optional<std::string> find_difference() const {
    if (verb_ == Verb::read)
      return first_difference(memory_pattern(seed, all_bytes()),
                              Bytes(own_.memory).first(all_bytes()));
    return first_difference_from_pattern(dialogue_.nic.host, qp_.handle().number, all_bytes(),
                                         seed);
  }

  RoceDialogue& dialogue_;
  Verb verb_;
  RoceConnection& qp_;
  const RcState& own_;
  std::uint32_t size_;  ///< Each message has a First, a Middle and a short Last.
};

/// A NIC with fewer than ten queue pairs gets the transfers in several turns.
void many_lossy_queue_pairs(RoceDialogue& dialogue) {
  dialogue.nic.need_memory();
  std::deque<LossyTransfer> transfers;
  const auto run_transfers = [&] {
    for (auto& transfer : transfers) transfer.start();
    for (auto& transfer : transfers) transfer.expect_delivered();
    transfers.clear();
    dialogue.destroy_queue_pairs();
  };
  for (const auto verb :
       {Verb::write, Verb::write_immediate, Verb::send, Verb::send_immediate, Verb::read}) {
    if (!dialogue.nic.has(verb)) continue;
    // These are the Middle packets of the first message and of the second.
    for (const unsigned nth : {2, 5}) {
      if (transfers.size() == dialogue.nic.config.scope.queue_pairs) run_transfers();
      transfers.emplace_back(dialogue, verb, nth);
    }
  }
  run_transfers();
}

}  // namespace

Recipes responder_sequence_cases() {
  return Suite<RoceDialogue>::of({
      {.id = "roce/responder/mixed-messages",
       .title = "Messages are executed, acknowledged and counted",
       .requirements = {roce::acknowledges, roce::msn},
       .script = mixed_messages},
      {.id = "roce/responder/gap-draws-one-nak",
       .title = "A gap draws one NAK, and what follows is dropped",
       .requirements = {roce::gap_nak, roce::one_nak},
       .script = gap_draws_one_nak},
      {.id = "roce/responder/gap-across-wrap",
       .title = "A gap where the PSN wraps",
       .requirements = {roce::gap_nak},
       .script = gap_across_wrap},
      {.id = "roce/responder/second-gap",
       .title = "It resumes after a gap, and NAKs the next",
       .requirements = {roce::resumes},
       .script = second_gap},
      {.id = "roce/responder/duplicate-data",
       .title = "A duplicate SEND or WRITE with changed data",
       .requirements = {roce::duplicate_write},
       .script = duplicate_data},
      {.id = "roce/responder/duplicate-read",
       .title = "A duplicate READ, whole and in part",
       .requirements = {roce::duplicate_read},
       .script = duplicate_reads},
      {.id = "roce/responder/duplicate-atomic",
       .title = "A duplicate FetchAdd",
       .requirements = {roce::duplicate_atomic},
       .script = duplicate_fetch_add},
      {.id = "roce/responder/ack-follows-read",
       .title = "A WRITE's ACK waits for a long READ",
       .requirements = {roce::response_order},
       .script = ack_follows_read},
      {.id = "roce/responder/lossy-queue-pairs",
       .title = "Ten queue pairs recover from loss, with every data verb",
       .requirements = {roce::delivers},
       .script = many_lossy_queue_pairs},
  });
}

}  // namespace wireproof
