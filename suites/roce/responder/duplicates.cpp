#include <fmt/core.h>

#include <algorithm>

#include "engine/dialogue/roce/common_steps.h"
#include "harness/spec/roce.h"
#include "suites/roce/roce_cases.h"

namespace wireproof {
namespace {

/// The smallest path MTU keeps the memory that is read back through the agent short.
constexpr std::uint32_t small_pmtu = 256;
constexpr std::uint32_t short_size = 8;
constexpr std::uint32_t later_immediate = 0x01020304;
constexpr std::uint8_t changed_fill = 0xee;

/// Returns the size of a message that has a First, a Middle and a short Last.
std::uint32_t long_size(const RoceConnection& qp) { return 2 * qp.pmtu() + 20; }

/// A duplicate, which repeats packet `index` of an earlier message.
struct DuplicateKind {
  const char* name = "";
  Verb verb{};
  bool is_short = false;  ///< The message has only one packet.
  std::uint32_t index = 0;
};

constexpr std::array duplicate_kinds{
    DuplicateKind{.name = "READ", .verb = Verb::read},
    DuplicateKind{.name = "READ of the tail", .verb = Verb::read, .index = 1},
    DuplicateKind{.name = "WRITE Only", .verb = Verb::write, .is_short = true},
    DuplicateKind{.name = "WRITE First", .verb = Verb::write},
    DuplicateKind{.name = "WRITE Middle", .verb = Verb::write, .index = 1},
    DuplicateKind{.name = "WRITE Last", .verb = Verb::write, .index = 2},
    DuplicateKind{.name = "SEND Only", .verb = Verb::send, .is_short = true},
    DuplicateKind{.name = "SEND First", .verb = Verb::send},
    DuplicateKind{.name = "SEND Middle", .verb = Verb::send, .index = 1},
    DuplicateKind{.name = "SEND Last", .verb = Verb::send, .index = 2},
    DuplicateKind{.name = "FetchAdd", .verb = Verb::fetch_add, .is_short = true},
    DuplicateKind{.name = "CompareSwap", .verb = Verb::compare_swap, .is_short = true}};

/// Returns the packets of a SEND or WRITE. Each asks for an ACK, and has data of its own.
std::vector<RocePacket> packets_of(const RoceConnection& qp, const Work& work,
                                   std::uint32_t first) {
  const bool is_send = work.verb == Verb::send || work.verb == Verb::send_immediate;
  const auto operation = is_send ? Operation::send : Operation::write;
  const auto count = packets_for(work.size, qp.pmtu());
  std::vector<RocePacket> packets;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto opcode = data_opcode(operation, i == 0, i + 1 == count, has_immediate(work.verb));
    packets.push_back(qp.packet(Request{.opcode = opcode,
                                        .psn = qp.psn(first + i),
                                        .size = std::min(work.size - i * qp.pmtu(), qp.pmtu()),
                                        .offset = work.offset,
                                        .message_size = work.size,
                                        .fill = static_cast<std::uint8_t>(1 + first + i)}));
    packets.back().immediate = later_immediate;
  }
  return packets;
}

/// A connection on which one message is complete, so that its packets can be sent again.
class EarlierMessage {
 public:
  EarlierMessage(RoceConnection& qp, const DuplicateKind& kind)
      : qp_(qp), kind_(kind), size_(kind.is_short ? short_size : long_size(qp)) {
    const auto rule = leading_up_to(roce::acknowledges);
    if (kind.verb == Verb::read) {
      qp.send(read_from(0));
      expect_read_responses(qp, read_from(0), leading_up_to(roce::read_responses));
    } else if (is_atomic(kind.verb)) {
      original_ = send_atomic(rule);
    } else {
      if (kind.verb == Verb::send) qp.post({.verb = Verb::receive, .size = size_});
      for (const auto& packet : packets()) {
        qp.send(packet);
        qp.expect(Ack{packet.psn()}, rule);
      }
      if (kind.verb == Verb::send) qp.expect_completion(Status::success, rule);
    }
  }

  std::uint32_t psns() const { return packets_for(size_, qp_.pmtu()); }

  /// Sends the duplicate, and expects its answer. `newest` is the last PSN that the NIC executed.
  void repeat(Psn newest) const {
    const auto rule = leading_up_to(roce::survives_duplicates);
    if (kind_.verb == Verb::read) {
      qp_.send(read_from(kind_.index));
      expect_read_responses(qp_, read_from(kind_.index), rule, ReadKind::duplicate);
    } else if (is_atomic(kind_.verb)) {
      const auto again = send_atomic(rule);
      qp_.require(rule, again == original_, fmt::format("the original value {} again", original_),
                  fmt::format("the original value {}", again), Basis::certain);
    } else {
      repeat_data(qp_, packets().at(kind_.index), newest);
    }
  }

  /// IBTA C9-105: a duplicate SEND or WRITE draws the newest PSN. Its data is changed, so that the
  /// memory shows if it was executed.
  static void repeat_data(RoceConnection& qp, RocePacket packet, Psn newest) {
    std::ranges::fill(packet.payload, changed_fill);
    qp.send(packet);
    qp.expect(answer_to("the duplicate", Ack{newest}), leading_up_to(roce::survives_duplicates));
  }

 private:
  std::vector<RocePacket> packets() const {
    return packets_of(qp_, {.verb = kind_.verb, .size = size_}, 0);
  }
  Read read_from(std::uint32_t index) const {
    const auto skipped = index * qp_.pmtu();
    return {.psn = qp_.psn(index), .size = size_ - skipped, .offset = skipped};
  }
  std::uint64_t send_atomic(const StepRule& rule) const {
    const auto opcode = kind_.verb == Verb::fetch_add ? Opcode::fetch_add : Opcode::compare_swap;
    qp_.send(Request{.opcode = opcode, .psn = qp_.psn(0)});
    return qp_.expect(packet_with(Opcode::atomic_acknowledge, qp_.psn(0)), rule).original;
  }

  RoceConnection& qp_;
  DuplicateKind kind_;
  std::uint32_t size_;
  std::uint64_t original_ = 0;
};

/// Sends a message, and calls `interrupt` with its First and with its Middle once the NIC has
/// acknowledged each. The message must then complete as if nothing had come between.
void interrupt_message(RoceConnection& qp, Verb verb, std::uint32_t first_index,
                       const std::function<void(const RocePacket& newest)>& interrupt) {
  const auto step = leading_up_to(roce::survives_duplicates);
  const auto message_bytes = long_size(qp);
  // The earlier message lies at the start of the memory, and the interrupted one here.
  const auto later_offset = 3 * qp.pmtu();
  const Work work{.verb = verb, .size = message_bytes, .offset = later_offset};
  if (needs_receive(verb))
    qp.post({.verb = Verb::receive, .size = message_bytes, .offset = later_offset});
  auto wanted = qp.memory(0, 2 * later_offset);
  auto place = wanted.begin() + later_offset;
  for (const auto& packet : packets_of(qp, work, first_index)) {
    const auto& kind = packet.kind();
    qp.send(packet);
    if (kind.begins) {
      qp.expect(Ack{packet.psn()}, leading_up_to(roce::acknowledges));
    } else {
      qp.expect(
          answer_to(fmt::format("the {} that follows the duplicate", kind.name), Ack{packet.psn()}),
          step);
    }
    place = std::ranges::copy(packet.payload, place).out;
    if (!kind.ends) interrupt(packet);
  }
  if (needs_receive(verb)) {
    const auto done = qp.expect_completion(Status::success, step);
    qp.require(step, done.size == message_bytes,
               fmt::format("a receive of {} bytes", message_bytes),
               fmt::format("a receive of {} bytes", done.size), Basis::certain);
  }
  qp.expect_memory(0, wanted, "the whole message, and nothing of the duplicates",
                   roce::survives_duplicates);
}

/// The memory is all zeros for an atomic, so that a CompareSwap finds what it compares with.
RoceConnection& connect_with_small_pmtu(RoceDialogue& dialogue, bool for_atomic = false) {
  ConnectionOptions options;
  options.settings.pmtu = dialogue.nic.pmtu_for(small_pmtu);
  if (for_atomic) options.shape.seed = 0;
  return dialogue.connect_to_responder(options);
}

template <Verb verb>
void duplicates_inside(RoceDialogue& dialogue) {
  dialogue.nic.need(verb);
  for (const auto& kind : duplicate_kinds) {
    if (!dialogue.nic.has(kind.verb)) continue;
    dialogue.part(fmt::format("a duplicate {}", kind.name), [&] {
      auto& qp = connect_with_small_pmtu(dialogue, is_atomic(kind.verb));
      const EarlierMessage earlier(qp, kind);
      interrupt_message(qp, verb, earlier.psns(),
                        [&](const RocePacket& newest) { earlier.repeat(newest.psn()); });
    });
  }
  dialogue.part("a duplicate of the message's own packet", [&] {
    auto& qp = connect_with_small_pmtu(dialogue);
    std::vector<RocePacket> so_far;
    interrupt_message(qp, verb, 0, [&](const RocePacket& newest) {
      so_far.push_back(newest);
      for (const auto& packet : so_far) EarlierMessage::repeat_data(qp, packet, newest.psn());
    });
  });
}

}  // namespace

Recipes responder_duplicate_cases() {
  return Suite<RoceDialogue>::of({
      {.id = "roce/responder/duplicates-inside/write",
       .title = "Each kind of duplicate in the middle of a WRITE",
       .requirements = {roce::survives_duplicates},
       .script = duplicates_inside<Verb::write>},
      {.id = "roce/responder/duplicates-inside/write-immediate",
       .title = "Each kind of duplicate in the middle of a WRITE with immediate data",
       .requirements = {roce::survives_duplicates},
       .script = duplicates_inside<Verb::write_immediate>},
      {.id = "roce/responder/duplicates-inside/send",
       .title = "Each kind of duplicate in the middle of a SEND",
       .requirements = {roce::survives_duplicates},
       .script = duplicates_inside<Verb::send>},
      {.id = "roce/responder/duplicates-inside/send-immediate",
       .title = "Each kind of duplicate in the middle of a SEND with immediate data",
       .requirements = {roce::survives_duplicates},
       .script = duplicates_inside<Verb::send_immediate>},
  });
}

}  // namespace wireproof
