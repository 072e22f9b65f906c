#include <fmt/core.h>

#include <utility>

#include "checkers/roce/request_rules.h"
#include "harness/base/count_text.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

/// Checks one response against the flow whose requests it answers.
class ResponseRules {
 public:
  ResponseRules(RuleContext& context, const ObservedRocePacket& packet, Flow& requester)
      : context_(context),
        packet_(packet),
        aeth_(packet.headers().aeth),
        requester_(requester),
        exchange_(*requester.exchange) {}

  void check() {
    const auto operation = packet_.kind.operation;
    if (packet_.headers().is_nak()) {
      check_nak();
      return;
    }
    if (operation != Operation::acknowledge) check_kind(operation);
    if (operation == Operation::atomic_acknowledge) check_atomic_result();
    if (operation == Operation::read_response) {
      check_read_response();
      check_read_msn();
    } else {
      check_msn();
    }
    exchange_.attempts = {};
    const auto last_psn = requester_.read_span(exchange_.read_length).least - 1;
    exchange_.log.add_ack(packet_.time, packet_.psn().value(), !answered_before(),
                          packet_.psn() - exchange_.highest >= last_psn);
    acknowledge(packet_.psn());
  }

 private:
  /// A fault that rests on the pairing of the two flows is only as certain as that pairing.
  template <class Explain>
  void check(const Requirement& rule, bool met, Explain explain) {
    packet_.check(rule, met, [&] {
      RoceFault fault = explain();
      if (context_.flows.pairing_is_certain(requester_)) return fault;
      fault.what += ", if it was paired with the right one of several similar queue pairs";
      fault.rests_on_pairing = true;
      return fault;
    });
  }

  bool answered_before() const {
    return exchange_.acknowledged && packet_.psn() - *exchange_.acknowledged <= 0;
  }

  void acknowledge(Psn psn) {
    if (exchange_.recovering && psn - exchange_.recovering->psn >= 0) {
      auto& longest = context_.recovery.longest_recovery;
      longest = std::max(longest.value_or(0s), packet_.time - exchange_.recovering->first_sent);
      exchange_.recovering.reset();
    }
    if (exchange_.acknowledged && psn - *exchange_.acknowledged <= 0) return;
    exchange_.acknowledged = psn;
    exchange_.acknowledged_at = packet_.time;
    if (const auto* request = exchange_.requests.find(psn);
        request != nullptr && !request->repeated)
      context_.longest_round_trip =
          std::max(context_.longest_round_trip, packet_.time - request->time);
    exchange_.resent = 0;
    if (exchange_.nak && psn - exchange_.nak->psn >= 0) exchange_.nak.reset();
  }

  void check_nak() {
    const auto psn = packet_.psn();
    if (aeth_.syndrome == psn_sequence_error) {
      if (!context_.facts.selective_repeat) {
        check_nak_psn();
        if (!answered_before()) check_one_nak_per_gap();
      }
      exchange_.last_sequence_nak = packet_.time;
    } else {
      exchange_.attempts = {};
    }
    if (aeth_.is_fatal()) exchange_.log.had_fatal_nak = true;
    exchange_.log.add_nak(packet_.time, psn.value(), aeth_.syndrome != psn_sequence_error);
    const auto earlier = exchange_.nak && exchange_.nak->psn == psn ? exchange_.nak : std::nullopt;
    if (!earlier) exchange_.rnr_naks = 0;
    acknowledge(psn + -1);
    if (aeth_.is_rnr()) {
      exchange_.sequence_naks.add_rnr_nak(psn);
      if (!earlier || earlier->answered) ++exchange_.rnr_naks;
      const bool is_copy = earlier && !earlier->answered && earlier->aeth == aeth_;
      if (is_copy) return;
    }
    // A sequence NAK that follows an RNR NAK ends the wait, since a requester acts on either.
    exchange_.nak = {.psn = psn, .aeth = aeth_, .time = packet_.time, .frame = packet_.frame};
  }

  /// IBTA C9-79, -121: a sequence NAK has the expected PSN, so it cannot have an acknowledged one.
  void check_nak_psn() {
    const auto psn = packet_.psn();
    const bool is_stale = answered_before();
    // After old requests, this may be a new connection with the old one's numbers.
    if (is_stale && exchange_.resent != 0) return;
    if (!is_stale && exchange_.highest - psn <= 0) return;
    check(roce::gap_nak, !is_stale, [&] {
      // The network may have let the acknowledgement overtake the NAK.
      const auto& ack = exchange_.ack;
      const auto* request = exchange_.requests.find(psn);
      const bool overtaken = !ack || aeth_.msn != ack->msn ||
                             packet_.time - ack->time < copy_window || request == nullptr ||
                             request->repeated;
      return RoceFault{
          .what = fmt::format("asks for a PSN at or before {}, which it had acknowledged",
                              exchange_.acknowledged->value()),
          .earlier_frame = ack ? ack->frame : 0,
          .certain = !overtaken};
    });
  }

  /// IBTA C9-114, -122: requests past a gap draw one sequence NAK.
  void check_one_nak_per_gap() {
    using enum SequenceNaks::Judgement;
    const auto& view = packet_.view;
    const auto judgement = exchange_.sequence_naks.add(
        {.psn = packet_.psn(),
         .frame = packet_.frame,
         .time = packet_.time,
         .msn = aeth_.msn,
         .icrc = view.icrc_known ? stored_icrc(view.ip.bytes) : 0},
        {.highest = exchange_.highest, .run = exchange_.run, .resent = exchange_.resent},
        context_.facts.live);
    // A lone request past the gap could not have drawn a second NAK.
    if (judgement == first && exchange_.highest - packet_.psn() <= 1) return;
    check(roce::one_nak, judgement == first || judgement == allowed, [&] {
      RoceFault fault{.what = "repeats the NAK of a gap, with no duplicate or resend to allow it",
                      .earlier_frame = exchange_.sequence_naks.first_frame(),
                      .certain = judgement == forbidden};
      if (judgement == maybe_missed) fault.what += ", unless the capture missed or copied a packet";
      if (judgement == maybe_reordered) fault.what += ", unless the resends were reordered";
      return fault;
    });
  }

  /// IBTA C9-147, -148: the MSN counts the messages that have ended. C9-105: the ACK for a
  /// duplicate has the newest PSN.
  void check_msn() {
    const auto* request = exchange_.requests.find(packet_.psn());
    const bool replay = packet_.headers().bth.opcode == Opcode::atomic_acknowledge &&
                        (request == nullptr || request->repeated || exchange_.resent != 0);
    if (request == nullptr || replay) return;
    const auto before = exchange_.ack;
    const auto ahead = before ? packet_.psn() - before->psn : 1;
    if (ahead > 0) {
      exchange_.ack = {.psn = packet_.psn(),
                       .msn = aeth_.msn,
                       .run = request->run,
                       .messages = request->messages,
                       .frame = packet_.frame,
                       .time = packet_.time};
    } else if (ahead == 0 && packet_.time - before->time < copy_window && exchange_.resent == 0) {
      exchange_.sequence_naks.note_copy();
    }
    if (!before || before->run != request->run) return;
    const auto counted = Psn(aeth_.msn) - Psn(before->msn);
    const auto ended = static_cast<std::int32_t>(request->messages - before->messages);
    if (ahead > 0) {
      check(roce::msn, counted == ended, [&] {
        // A new connection counts from 0, and may by chance go on from the old one's PSN.
        const bool may_be_new = !requester_.peer_declared &&
                                packet_.time - before->time > long_idle &&
                                Psn(aeth_.msn) - Psn(0) == ended;
        return RoceFault{.what = fmt::format("moves the MSN by {}, where {} ended", counted,
                                             count_text(ended, "message")),
                         .earlier_frame = before->frame,
                         .certain = !may_be_new};
      });
    } else if (exchange_.resent != 0 && packet_.headers().is_ack()) {
      // An old ACK that was overtaken has an old MSN too.
      check(roce::duplicate_write, ahead == 0 || counted == ended, [&] {
        return RoceFault{fmt::format("answers a duplicate with an old PSN, not the newest, {}",
                                     before->psn.value()),
                         before->frame};
      });
    }
  }

  /// Only a READ draws a READ response, and only an atomic draws an atomic acknowledgement.
  void check_kind(Operation operation) {
    const auto* request = exchange_.requests.find(packet_.psn());
    if (request == nullptr) return;
    const bool of_read = operation == Operation::read_response;
    const bool fits =
        info(request->opcode).operation == (of_read ? Operation::read : Operation::atomic);
    check(of_read ? roce::read_responses : roce::acknowledges, fits, [&] {
      return RoceFault{fmt::format("answers a {}", info(request->opcode).name), request->frame};
    });
  }

  /// A READ's MSN may count later requests already, so all that is sure is that it does not fall.
  void check_read_msn() {
    if (!packet_.kind.has(OpcodeInfo::aeth) || answered_before()) return;
    const auto before = std::exchange(exchange_.read_msn, aeth_.msn);
    if (!before || exchange_.resent != 0 || exchange_.recovering) return;
    check(roce::msn, Psn(aeth_.msn) - Psn(*before) >= 0, [&] {
      return RoceFault{.what = fmt::format("moves the MSN back from {} to {}", *before, aeth_.msn),
                       .certain = false};
    });
  }

  /// IBTA o9-66: a duplicate atomic gets the first result again.
  void check_atomic_result() {
    auto* request = exchange_.requests.find(packet_.psn());
    const auto original = packet_.headers().original;
    if (request == nullptr) return;
    if (request->has_original && request->repeated) {
      check(roce::duplicate_atomic, original == request->original, [&] {
        return RoceFault{
            fmt::format(
                "returns the original value {} for a duplicate, and returned {} the first time",
                original, request->original),
            request->frame};
      });
    }
    request->original = original;
    request->has_original = true;
  }

  /// IBTA C9-96 to -99: each READ response has the opcode and the size that its PSN calls for.
  void check_read_response() {
    const auto& reads = exchange_.reads;
    const auto read = std::find_if(reads.rbegin(), reads.rend(), [&](const SeenRead& each) {
      return packet_.psn() - each.psn >= 0;
    });
    const auto pmtu = packet_.flow.pmtu;
    if (read == reads.rend()) return;
    const std::uint64_t index = packet_.psn() - read->psn;
    const auto& kind = packet_.kind;
    const auto length = read->reth.length;
    const auto size = packet_.view.payload_size;
    if (pmtu == 0 ? index != 0 || !kind.begins : index >= packets_for(length, pmtu)) return;
    const auto due = pmtu == 0 ? length : std::min<std::uint64_t>(length - index * pmtu, pmtu);
    const bool last = index * pmtu + due == length;
    // A retry may ask for a part, and its responses may begin or end anywhere.
    const bool in_part = (read->retried || answered_before()) && kind.ends && !last;
    const bool placed =
        (kind.ends == last || in_part) && (index != 0 || kind.begins || !read->certainly_first);
    check(roce::read_responses, size == due && placed, [&] {
      return RoceFault{
          fmt::format("has the wrong opcode or size for response {} to a READ of {} bytes",
                      index + 1, length),
          read->frame};
    });
  }

  RuleContext& context_;
  const ObservedRocePacket& packet_;
  const Aeth& aeth_;
  Flow& requester_;
  Exchange& exchange_;
};

}  // namespace

void check_response(RuleContext& context, const ObservedRocePacket& packet) {
  const char* fault = find_size_fault(packet);
  if (packet.kind.operation == Operation::read_response) {
    packet.check(roce::read_responses, fault == nullptr, [&] { return RoceFault{fault}; });
  }
  if (auto* requester = context.flows.requester_for(packet.flow, packet.psn())) {
    if (fault == nullptr) ResponseRules(context, packet, *requester).check();
  }
}

}  // namespace wireproof
