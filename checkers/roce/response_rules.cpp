#include <fmt/core.h>

#include <utility>

#include "checkers/roce/rule_context.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

/// A response, with the flow whose requests it answers.
class Response {
 public:
  Response(RuleContext& context, const Sighting& packet, Flow& requester)
      : context_(context),
        packet_(packet),
        aeth_(packet.headers().aeth),
        requester_(requester),
        exchange_(requester.exchange) {}

  void check() {
    const auto operation = packet_.headers().kind().operation;
    if (packet_.headers().is_nak()) return check_nak();
    if (operation != Operation::acknowledge) check_kind(operation);
    if (operation == Operation::read_response) check_read_response();
    if (operation == Operation::read_response) check_read_msn();
    if (operation == Operation::atomic_acknowledge) check_atomic_result();
    if (operation != Operation::read_response) check_msn();
    exchange_.attempts = {};
    acknowledge(packet_.psn());
  }

 private:
  /// A breach that rests on the pairing is only as sure as that is.
  template <class Explain>
  void check(const Requirement& rule, bool kept, Explain explain) {
    context_.book.check(packet_, rule, kept, [&] {
      Breach breach = explain();
      if (context_.flows.pairing_is_certain(requester_)) return breach;
      breach.what += ", if it was paired with the right one of several alike queue pairs";
      breach.certain = false;
      return breach;
    });
  }

  std::uint32_t icrc() const {
    return packet_.view.icrc_known ? stored_icrc(packet_.view.ip.bytes) : 0;
  }

  bool answered_before() const {
    return exchange_.acknowledged && packet_.psn() - *exchange_.acknowledged <= 0;
  }

  void acknowledge(Psn psn) {
    if (exchange_.recovering && psn - exchange_.recovering->first >= 0) {
      auto& longest = context_.recovery.longest_recovery;
      longest = std::max(longest.value_or(0s), packet_.time - exchange_.recovering->second);
      exchange_.recovering.reset();
    }
    if (exchange_.acknowledged && psn - *exchange_.acknowledged <= 0) return;
    exchange_.acknowledged = psn;
    exchange_.repeats = 0;
    if (exchange_.nak && psn - exchange_.nak->psn >= 0) exchange_.nak.reset();
  }

  void check_nak() {
    const auto psn = packet_.psn();
    const auto earlier = exchange_.nak && exchange_.nak->psn == psn ? exchange_.nak : std::nullopt;
    if (aeth_.syndrome == psn_sequence_error) {
      if (!context_.facts.selective_repeat) check_sequence_nak(earlier);
      exchange_.last_sequence_nak = packet_.time;
    } else {
      exchange_.attempts = {};
    }
    exchange_.dead = exchange_.dead || aeth_.is_fatal();
    if (!earlier) exchange_.rnr_naks = exchange_.extra_naks = 0;
    if (aeth_.is_rnr() && (!earlier || earlier->answered)) ++exchange_.rnr_naks;
    acknowledge(psn + -1);
    if (aeth_.is_rnr() && earlier && !earlier->answered && earlier->aeth == aeth_)
      return;  // a copy
    // A sequence NAK that follows an RNR NAK ends the wait, since a requester acts on either.
    exchange_.nak = {psn, aeth_, packet_.time, packet_.frame, icrc()};
  }

  void check_sequence_nak(const std::optional<Exchange::Nak>& earlier) {
    const auto psn = packet_.psn();
    const auto& acknowledged = exchange_.acknowledged;
    const bool stale = acknowledged && psn - *acknowledged <= 0;
    // After old requests, this may be a new connection with the old one's numbers.
    if (stale ? exchange_.repeats == 0 : exchange_.highest - psn > 0) {
      check(roce::gap_nak, !stale, [&] {
        // The network may have let the acknowledgement overtake it.
        const bool overtaken = !exchange_.ack || aeth_.msn != exchange_.ack->msn ||
                               packet_.time - exchange_.ack->time < copy_window ||
                               exchange_.requests.find(psn) == nullptr ||
                               exchange_.requests.find(psn)->repeated;
        return Breach{fmt::format("asks for a PSN at or before {}, which it had acknowledged",
                                  acknowledged->value()),
                      exchange_.ack ? exchange_.ack->frame : 0, !overtaken};
      });
    }
    if (stale) return;
    if (!earlier || earlier->aeth.is_rnr()) {
      if (exchange_.highest - psn > 1) check(roce::one_nak, true, [] { return Breach{}; });
      return;
    }
    // Each duplicate request may allow one more NAK (C9-114).
    const bool soon = packet_.time - earlier->time < copy_window;
    const bool allowed =
        ++exchange_.extra_naks <= exchange_.repeats || (soon && exchange_.extra_naks == 1);
    const bool like_a_copy =
        soon && icrc() == earlier->icrc && exchange_.last_request <= earlier->time;
    check(roce::one_nak, allowed, [&] {
      return Breach{"repeats the NAK of a gap, with no resent request to allow it", earlier->frame,
                    !like_a_copy};
    });
  }

  void check_msn() {
    const auto* request = exchange_.requests.find(packet_.psn());
    const bool replay = packet_.headers().bth.opcode == Opcode::atomic_acknowledge &&
                        (request == nullptr || request->repeated || exchange_.repeats != 0);
    if (request == nullptr || replay) return;
    const auto before = exchange_.ack;
    const auto ahead = before ? packet_.psn() - before->psn : 1;
    if (ahead > 0)
      exchange_.ack = {packet_.psn(),     aeth_.msn,     request->run,
                       request->messages, packet_.frame, packet_.time};
    if (!before || before->run != request->run) return;
    const auto counted = Psn(aeth_.msn) - Psn(before->msn);
    const auto ended = static_cast<std::int32_t>(request->messages - before->messages);
    if (ahead > 0) {
      check(roce::msn, counted == ended, [&] {
        return Breach{fmt::format("moves the MSN by {}, where {} messages ended", counted, ended),
                      before->frame};
      });
    } else if (exchange_.repeats != 0 && !replay && packet_.headers().is_ack()) {
      // An old ACK that was overtaken has an old MSN too.
      check(roce::duplicate_write, ahead == 0 || counted == ended, [&] {
        return Breach{fmt::format("answers a duplicate with an old PSN, not the newest, {}",
                                  before->psn.value()),
                      before->frame};
      });
    }
  }

  void check_kind(Operation operation) {
    const auto* request = exchange_.requests.find(packet_.psn());
    if (request == nullptr) return;
    const bool of_read = operation == Operation::read_response;
    const bool fits =
        info(request->opcode).operation == (of_read ? Operation::read : Operation::atomic);
    check(of_read ? roce::read_responses : roce::acknowledges, fits, [&] {
      return Breach{fmt::format("answers a {}", info(request->opcode).name), request->frame};
    });
  }

  /// A READ's MSN may count later requests already, so all that is sure is that it does not fall.
  void check_read_msn() {
    if (!packet_.headers().kind().has(OpcodeInfo::aeth) || answered_before()) return;
    const auto before = std::exchange(exchange_.read_msn, aeth_.msn);
    if (!before || exchange_.repeats != 0 || exchange_.recovering) return;
    check(roce::msn, Psn(aeth_.msn) - Psn(*before) >= 0, [&] {
      return Breach{.what = fmt::format("has a lower MSN than {} before it", *before),
                    .certain = false};
    });
  }

  void check_atomic_result() {
    auto* request = exchange_.requests.find(packet_.psn());
    const auto original = packet_.headers().original;
    if (request == nullptr) return;
    if (request->original && request->repeated) {
      check(roce::duplicate_atomic, original == request->original, [&] {
        return Breach{fmt::format("gives {} for a duplicate, after {} the first time", original,
                                  *request->original),
                      request->frame};
      });
    }
    request->original = original;
  }

  void check_read_response() {
    const auto& reads = exchange_.reads;
    const auto read = std::find_if(reads.rbegin(), reads.rend(), [&](const SeenRead& each) {
      return packet_.psn() - each.psn >= 0;
    });
    const auto pmtu = packet_.flow.pmtu;
    if (read == reads.rend()) return;
    const std::uint64_t index = packet_.psn() - read->psn;
    const auto& kind = packet_.headers().kind();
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
      return Breach{fmt::format("is not response {} to a READ of {} bytes", index + 1, length),
                    read->frame};
    });
  }

  RuleContext& context_;
  const Sighting& packet_;
  const Aeth& aeth_;
  Flow& requester_;
  Exchange& exchange_;
};

}  // namespace

void check_response(RuleContext& context, const Sighting& packet) {
  const char* fault = find_size_fault(packet);
  if (packet.headers().kind().operation == Operation::read_response) {
    context.book.check(packet, roce::read_responses, fault == nullptr,
                       [&] { return Breach{fault}; });
  }
  if (auto* requester = context.flows.requester_for(packet.flow, packet.psn())) {
    if (fault == nullptr) Response(context, packet, *requester).check();
  }
}

}  // namespace wireproof
