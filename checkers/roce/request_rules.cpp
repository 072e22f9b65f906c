#include <fmt/core.h>

#include "checkers/roce/rule_context.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::size_t remembered_reads = 64;
/// A PSN further than this from its flow's highest belongs to a new connection.
constexpr std::int32_t furthest_step = 1 << 16;
/// If the time steps back further than this, two captures have been joined.
constexpr Duration longest_step_back = 1s;
/// With no responses to go by, another request under an old PSN after this long is a new
/// connection.
constexpr Duration unpaired_idle = 10ms;

/// Returns a digest of what the request is to read or write.
std::uint64_t target_of(const ObservedRocePacket& packet) {
  const auto& headers = packet.headers();
  if (packet.kind.headers == 0) return 0;
  const auto& [address, key, operand, compare] = headers.atomic;
  return (headers.reth.virtual_address + address) * 31 +
         (headers.reth.r_key + key) * 0x9e3779b9ULL + headers.reth.length * 131ULL +
         operand * 8191 + compare * 524287;
}

SeenRequest summary_of(const ObservedRocePacket& packet, const Exchange& exchange) {
  const auto& view = packet.view;
  return {.frame = packet.frame,
          .time = packet.time,
          .psn = packet.psn(),
          .opcode = view.headers.bth.opcode,
          .has_icrc = view.icrc_known,
          .payload_size = static_cast<std::uint32_t>(view.payload_size),
          .icrc_through_bth = packet.icrc_through_bth,
          .icrc = view.icrc_known ? stored_icrc(view.ip.bytes) : 0,
          .target = target_of(packet),
          .run = exchange.run,
          .messages = exchange.messages};
}

bool same_headers(const SeenRequest& first, const ObservedRocePacket& packet) {
  // A READ may be asked for again in part.
  return first.opcode == packet.headers().bth.opcode &&
         first.payload_size == packet.view.payload_size &&
         (first.opcode == Opcode::read_request || first.target == target_of(packet));
}

bool same_payload(const SeenRequest& first, const ObservedRocePacket& packet) {
  return !first.has_icrc || !packet.view.icrc_known || first.payload_size == 0 ||
         finish_icrc(first.icrc_through_bth, packet.view.ip.bytes) == first.icrc;
}

/// Returns whether the request belongs to a new connection. Queue pair numbers are used again,
/// often from the same first PSN.
bool starts_new_connection(const ObservedRocePacket& packet, const SeenRequest* first) {
  const auto& flow = packet.flow;
  const auto& exchange = *flow.exchange;
  const auto ahead = packet.psn() - exchange.highest;
  if (ahead < -furthest_step || ahead > furthest_step + flow.read_span(exchange.read_length).most ||
      packet.time < exchange.last_request - longest_step_back) {
    return true;
  }
  const auto idle = packet.time - exchange.last_request;
  const bool was_acknowledged = exchange.acknowledged && packet.psn() - *exchange.acknowledged <= 0;
  if (idle > long_idle &&
      ((ahead > 1 && !flow.peer_declared) || exchange.log.had_fatal_nak || was_acknowledged))
    return true;
  if (first == nullptr) return ahead < 0 && idle > long_idle && packet.psn() - exchange.first < 0;
  const bool same_read =
      first->opcode != Opcode::read_request || first->target == target_of(packet);
  if (same_headers(*first, packet) && same_read && same_payload(*first, packet)) return false;
  return was_acknowledged || exchange.log.had_fatal_nak ||
         idle > (flow.peer != nullptr ? long_idle : unpaired_idle);
}

/// Unless a silence shows the new connection too, its PSNs still count as sent before.
[[gnu::cold, gnu::noinline]] void start_anew(RuleContext& context,
                                             const ObservedRocePacket& packet) {
  auto& flow = packet.flow;
  const bool was_idle = packet.time - flow.exchange->last_request > long_idle;
  auto seen = was_idle ? SeenPsns() : std::move(flow.exchange->seen);
  context.flows.restart(flow, packet.time);
  flow.pmtu = context.facts.pmtu.value_or(0);
  flow.exchange = std::make_unique<Exchange>(context.flows.connections);
  flow.exchange->seen = std::move(seen);
}

/// IBTA C9-67, C9-69 to -71: a message is an Only, or else a First, Middles and a Last. `follows`
/// says that the request before this one was seen.
void check_segment(const ObservedRocePacket& packet, bool follows) {
  auto& exchange = *packet.flow.exchange;
  const auto& kind = packet.kind;
  const auto size = static_cast<std::int64_t>(packet.view.payload_size);
  const bool last_has_reth =
      follows && !kind.begins && kind.ends && exchange.write_room == size - std::int64_t{reth_size};
  if (last_has_reth) packet.flow.places_out_of_order = true;
  const char* fault = find_size_fault(packet);
  if (follows && exchange.open.has_value() == kind.begins) {
    fault = kind.begins ? "begins a message inside another" : "continues a message that has ended";
  } else if (follows && exchange.open && exchange.open != kind.operation) {
    fault = "continues a message of another kind";
  }
  if (!follows || kind.begins) exchange.write_room.reset();
  if (kind.operation == Operation::write && kind.begins) {
    exchange.write_room = packet.headers().reth.length;
  }
  // After one wrong size the sum is wrong too, and the message's later packets are not to blame.
  if (fault != nullptr) exchange.write_room.reset();
  if (exchange.write_room && !packet.flow.places_out_of_order) {
    *exchange.write_room -= size;
    const auto room = *exchange.write_room;
    if (kind.ends ? room != 0 : room <= 0) {
      fault = "does not add up to the length in its message's RETH";
      exchange.write_room.reset();
    }
  }
  exchange.open = kind.ends ? std::nullopt : std::optional(kind.operation);
  packet.check(roce::segmentation, fault == nullptr, [&] { return RoceFault{fault}; });
}

/// Returns the READ whose PSNs certainly include this one, or null.
SeenRead* read_over(Flow& flow, Psn psn) {
  for (auto read = flow.exchange->reads.rbegin(); read != flow.exchange->reads.rend(); ++read) {
    const auto index = psn - read->psn;
    if (index >= 0) return index < flow.read_span(read->reth.length).least ? &*read : nullptr;
  }
  return nullptr;
}

/// IBTA C9-134: a READ retry asks for the original range, or for a part at a PMTU's boundary.
[[gnu::noinline]] void check_read_retry(const ObservedRocePacket& packet, SeenRead& read) {
  const auto& asked = packet.headers().reth;
  const std::uint64_t index = packet.psn() - read.psn;
  const auto done = asked.virtual_address - read.reth.virtual_address;
  const auto pmtu = packet.flow.pmtu != 0 || index == 0 ? packet.flow.pmtu : done / index;
  const bool agrees = done == index * pmtu && (index == 0 || is_pmtu(pmtu)) &&
                      done + asked.length <= read.reth.length && asked.r_key == read.reth.r_key;
  read.retried = true;
  packet.check(roce::read_retry, agrees, [&] {
    return RoceFault{fmt::format("asks for {} bytes at {:#x} with R_Key {:#x}, which does not fit "
                                 "response {} of the READ of {} bytes at {:#x} with R_Key {:#x}",
                                 asked.length, asked.virtual_address, asked.r_key, index + 1,
                                 read.reth.length, read.reth.virtual_address, read.reth.r_key),
                     read.frame};
  });
}

/// IBTA C9-137: a resent request is the same as its first transmission.
void check_resend(const ObservedRocePacket& packet, SeenRequest& first) {
  first.repeated = true;
  const bool headers = same_headers(first, packet);
  packet.check(roce::go_back_n, headers && same_payload(first, packet), [&] {
    // An application can change its buffer while the work request is still in flight. And without
    // the responses, a new connection from the same first PSN looks like a resend.
    const bool maybe_new = packet.flow.peer == nullptr && first.psn == packet.flow.exchange->first;
    return RoceFault{
        .what = headers
                    ? "has another payload than when it was first sent"
                    : "differs in its opcode, size or target from the first request with that PSN",
        .earlier_frame = first.frame,
        .certain = !headers && !maybe_new};
  });
}

/// A response cannot come before its request. But the capture may have missed a first transmission.
[[gnu::cold, gnu::noinline]] void note_early_response(RuleContext& context,
                                                      const ObservedRocePacket& packet) {
  const auto& exchange = *packet.flow.exchange;
  if (packet.time - exchange.acknowledged_at > capture_skew + context.facts.clock_error)
    ++context.unjudged["requests were acknowledged before they were sent"];
}

/// Takes the step from the highest PSN to a later one. Returns whether it left no request out.
bool step_to(const ObservedRocePacket& packet) {
  auto& exchange = *packet.flow.exchange;
  const auto span = packet.flow.read_span(exchange.read_length);
  const auto step = packet.psn() - exchange.highest;
  const bool follows = exchange.started && step == span.least && span.least == span.most;
  if (exchange.started && exchange.read_length != 0 && (follows || step < span.least)) {
    packet.check(roce::read_psns, follows, [&] {
      return RoceFault{fmt::format("lies within the {} PSNs of the READ before it", span.least),
                       exchange.reads.back().frame};
    });
  }
  if (!exchange.started) exchange.first = packet.psn();
  exchange.started = true;
  if (!follows) ++exchange.run;
  exchange.read_length = 0;
  if (packet.kind.operation == Operation::read) {
    const auto& reth = packet.headers().reth;
    exchange.read_length = reth.length;
    if (exchange.reads.size() == remembered_reads) exchange.reads.erase(exchange.reads.begin());
    exchange.reads.push_back(
        {.psn = packet.psn(), .reth = reth, .frame = packet.frame, .certainly_first = follows});
  }
  return follows;
}

/// Takes a request whose PSN is past the highest. `follows` says that the one before it was seen.
void take_new(RuleContext& context, const ObservedRocePacket& packet, bool follows) {
  auto& exchange = *packet.flow.exchange;
  const auto psn = packet.psn();
  check_segment(packet, follows);
  if (exchange.acknowledged && psn - *exchange.acknowledged <= 0)
    note_early_response(context, packet);
  if (psn - exchange.first > furthest_step) exchange.first = psn + -furthest_step;
  exchange.responses_ahead = 0;
  exchange.highest = psn;
  exchange.previous_was_resent = false;
  if (packet.kind.ends) ++exchange.messages;
  auto& seen = exchange.requests.add(psn, exchange.acknowledged, context.spare_request_slots);
  seen = summary_of(packet, exchange);
  context.flows.track(packet.flow);
}

/// Remembers an old request, since it may allow the responder another sequence NAK.
void note_resend(const ObservedRocePacket& packet) {
  auto& exchange = *packet.flow.exchange;
  ++exchange.resent;
  const auto step = packet.psn() - exchange.previous;
  if (step == 0 && packet.time - exchange.last_request < mirror_window) {
    exchange.sequence_naks.note_copy();
    return;
  }
  const bool continues = exchange.previous_was_resent && step > 0;
  exchange.sequence_naks.add_resend(packet.psn(), exchange.highest, continues);
  exchange.previous_was_resent = true;
}

/// Returns whether the request has the next PSN of a busy connection, and neither is a READ nor
/// follows one. Nearly every request is like that, and then it is known to be new.
bool comes_in_turn(const ObservedRocePacket& packet) {
  const auto* exchange = packet.flow.exchange.get();
  if (exchange == nullptr || !exchange->started) [[unlikely]]
    return false;
  const auto idle = packet.time - exchange->last_request;
  return packet.psn() == exchange->highest + 1 && exchange->read_length == 0 &&
         packet.kind.operation != Operation::read && idle >= 0s && idle <= long_idle;
}

/// Gives the flow the exchange to which the request belongs. Returns its first transmission, if it
/// had one that is remembered.
[[gnu::noinline]] SeenRequest* find_connection(RuleContext& context,
                                               const ObservedRocePacket& packet) {
  auto& exchange = packet.flow.exchange;
  if (!exchange) exchange = std::make_unique<Exchange>(context.flows.connections);
  if (!exchange->started) return nullptr;
  const bool may_be_old = packet.psn() - exchange->highest <= 0;
  auto* first = may_be_old ? exchange->requests.find(packet.psn()) : nullptr;
  if (!starts_new_connection(packet, first)) return first;
  start_anew(context, packet);
  return nullptr;
}

/// Judges a request that may be a resend, a READ or the first after a gap.
[[gnu::noinline]] void check_out_of_turn(RuleContext& context, const ObservedRocePacket& packet,
                                         SeenRequest* first) {
  auto& exchange = *packet.flow.exchange;
  auto* read =
      packet.kind.operation == Operation::read ? read_over(packet.flow, packet.psn()) : nullptr;
  const bool is_old = exchange.started && (packet.psn() - exchange.highest <= 0 || read != nullptr);
  if (read != nullptr) {
    check_read_retry(packet, *read);
  } else if (first != nullptr) {
    check_resend(packet, *first);
  }
  if (!is_old) {
    take_new(context, packet, step_to(packet));
    return;
  }
  note_resend(packet);
  if (read != nullptr && first == nullptr) first = exchange.requests.find(read->psn);
  if (packet.psn() - exchange.previous <= 0 || read != nullptr)
    check_rewind(context, packet, first);
}

}  // namespace

const char* find_size_fault(const ObservedRocePacket& packet) {
  auto& flow = packet.flow;
  const auto& kind = packet.kind;
  const auto size = packet.view.payload_size;
  if (!kind.carries_data())
    return size == 0 ? nullptr : "has a payload, which its opcode does not allow";
  if (kind.operation == Operation::write && !kind.begins && !kind.ends &&
      (flow.pmtu != 0 ? size == flow.pmtu + reth_size : is_pmtu(size - reth_size))) {
    flow.places_out_of_order = true;
  }
  if (flow.places_out_of_order) return nullptr;
  if (kind.ends) {
    if (size > (flow.pmtu != 0 ? flow.pmtu : largest_pmtu)) return "is larger than the PMTU";
    return size == 0 && !kind.begins ? "is empty" : nullptr;
  }
  if (flow.pmtu == 0 && is_pmtu(size)) {
    flow.pmtu = static_cast<std::uint32_t>(size);
    if (flow.peer != nullptr && flow.peer->pmtu == 0) flow.peer->pmtu = flow.pmtu;
  }
  if (packet.headers().bth.pad_count != 0)
    return "is padded, as only the last packet of a message may be";
  return size == flow.pmtu && size != 0
             ? nullptr
             : "does not carry exactly the PMTU, as a First or a Middle must";
}

[[gnu::flatten]] void check_request(RuleContext& context, const ObservedRocePacket& packet) {
  const bool is_in_turn = comes_in_turn(packet);
  auto* first = is_in_turn ? nullptr : find_connection(context, packet);
  auto& exchange = *packet.flow.exchange;
  if (!exchange.may_meet_rnr) exchange.may_meet_rnr = packet.kind.needs_receive();
  if (is_in_turn) [[likely]] {
    take_new(context, packet, /*follows=*/true);
  } else {
    check_out_of_turn(context, packet, first);
  }
  exchange.previous = packet.psn();
  exchange.last_request = packet.time;
}

}  // namespace wireproof
