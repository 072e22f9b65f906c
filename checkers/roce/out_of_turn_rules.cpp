// These rules judge the requests that do not simply come in turn: resends, READs, those after a
// gap, and the first of a connection.

#include <fmt/core.h>

#include "checkers/roce/request_rules.h"

namespace wireproof {
namespace {

constexpr std::size_t remembered_reads = 64;
/// If the time steps back further than this, two captures have been joined.
constexpr Duration longest_step_back = 1s;
/// With no responses to go by, another request under an old PSN after this long is a new
/// connection.
constexpr Duration unpaired_idle = 10ms;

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
  if (ahead < -furthest_roce_step ||
      ahead > furthest_roce_step + flow.read_span(exchange.read_length).most ||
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

/// Gives the flow the exchange to which the request belongs. Returns its first transmission, if it
/// had one that is remembered.
SeenRequest* find_connection(RuleContext& context, const ObservedRocePacket& packet) {
  auto& exchange = packet.flow.exchange;
  if (!exchange) exchange = std::make_unique<Exchange>(context.flows.connections);
  if (!exchange->started) return nullptr;
  const bool may_be_old = packet.psn() - exchange->highest <= 0;
  auto* first = may_be_old ? exchange->requests.find(packet.psn()) : nullptr;
  if (!starts_new_connection(packet, first)) return first;
  start_anew(context, packet);
  return nullptr;
}

}  // namespace

void note_early_response(RuleContext& context, const ObservedRocePacket& packet) {
  const auto& exchange = *packet.flow.exchange;
  if (packet.time - exchange.acknowledged_at > capture_skew + context.facts.clock_error)
    ++context.unjudged["requests were acknowledged before they were sent"];
}

[[gnu::flatten]] void check_out_of_turn(RuleContext& context, const ObservedRocePacket& packet) {
  auto* first = find_connection(context, packet);
  auto& exchange = *packet.flow.exchange;
  if (packet.kind.needs_receive()) exchange.may_meet_rnr = true;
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

}  // namespace wireproof
