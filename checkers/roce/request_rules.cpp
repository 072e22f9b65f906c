#include <fmt/core.h>

#include "checkers/roce/rule_context.h"
#include "harness/spec/roce.h"

namespace wireproof {
namespace {

constexpr std::size_t remembered_reads = 64;
/// A PSN further than this from its flow's highest belongs to a new connection.
constexpr std::int32_t furthest_step = 1 << 16;

std::uint64_t target_of(const RoceHeaders& headers) {
  const auto& [address, key, operand, compare] = headers.atomic;
  return (headers.reth.virtual_address + address) * 31 +
         (headers.reth.r_key + key) * 0x9e3779b9ULL + headers.reth.length * 131ULL +
         operand * 8191 + compare * 524287;
}

SeenRequest summary_of(const Sighting& packet) {
  const auto& view = packet.view;
  return {.frame = packet.frame,
          .time = packet.time,
          .psn = packet.psn(),
          .opcode = view.headers.bth.opcode,
          .has_icrc = view.icrc_known,
          .payload_size = static_cast<std::uint32_t>(view.payload_size),
          .icrc_through_bth = packet.icrc_through_bth,
          .icrc = view.icrc_known ? stored_icrc(view.ip.bytes) : 0,
          .target = target_of(view.headers)};
}

bool same_headers(const SeenRequest& first, const Sighting& packet) {
  // A READ may be asked for again in part.
  return first.opcode == packet.headers().bth.opcode &&
         first.payload_size == packet.view.payload_size &&
         (first.opcode == Opcode::read_request || first.target == target_of(packet.headers()));
}

bool same_payload(const SeenRequest& first, const Sighting& packet) {
  return !first.has_icrc || !packet.view.icrc_known || first.payload_size == 0 ||
         finish_icrc(first.icrc_through_bth, packet.view.ip.bytes) == first.icrc;
}

/// Queue pair numbers are used again, often from the same first PSN.
bool starts_new_connection(const Sighting& packet, const SeenRequest* first) {
  const auto& flow = packet.flow;
  const auto& exchange = flow.exchange;
  const auto ahead = packet.psn() - exchange.highest;
  if (ahead < -furthest_step ||
      ahead > furthest_step + flow.read_span(exchange.read_length).second ||
      packet.time < exchange.last_request - 1s) {
    return true;
  }
  const auto idle = packet.time - exchange.last_request;
  const bool was_acknowledged = exchange.acknowledged && packet.psn() - *exchange.acknowledged <= 0;
  if (idle > long_idle && ((ahead > 1 && !flow.peer_declared) || exchange.dead || was_acknowledged))
    return true;
  if (first == nullptr) return ahead < 0 && idle > long_idle && packet.psn() - exchange.first < 0;
  const bool same_read =
      first->opcode != Opcode::read_request || first->target == target_of(packet.headers());
  if (same_headers(*first, packet) && same_read && same_payload(*first, packet)) return false;
  return was_acknowledged || exchange.dead || idle > (flow.peer != nullptr ? long_idle : 10ms);
}

void check_segment(RuleContext& context, const Sighting& packet, bool follows) {
  auto& exchange = packet.flow.exchange;
  const auto& kind = packet.headers().kind();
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
  if (exchange.write_room && !packet.flow.places_out_of_order) {
    const auto room = *exchange.write_room -= size;
    if (fault == nullptr && (kind.ends ? room != 0 : room <= 0)) {
      fault = "does not add up to the length in its message's RETH";
    }
  }
  exchange.open = kind.ends ? std::nullopt : std::optional(kind.operation);
  context.book.check(packet, roce::segmentation, fault == nullptr, [&] { return Breach{fault}; });
}

/// The READ whose PSNs certainly include this one.
SeenRead* read_over(Flow& flow, Psn psn) {
  for (auto read = flow.exchange.reads.rbegin(); read != flow.exchange.reads.rend(); ++read) {
    const auto index = psn - read->psn;
    if (index >= 0) return index < flow.read_span(read->reth.length).first ? &*read : nullptr;
  }
  return nullptr;
}

void check_read_retry(RuleContext& context, const Sighting& packet, SeenRead& read) {
  const auto& asked = packet.headers().reth;
  const std::uint64_t index = packet.psn() - read.psn;
  const auto done = asked.virtual_address - read.reth.virtual_address;
  const auto pmtu = packet.flow.pmtu != 0 || index == 0 ? packet.flow.pmtu : done / index;
  const bool agrees = done == index * pmtu && (index == 0 || is_pmtu(pmtu)) &&
                      done + asked.length <= read.reth.length && asked.r_key == read.reth.r_key;
  read.retried = true;
  context.book.check(packet, roce::read_retry, agrees, [&] {
    return Breach{
        fmt::format("at {:#x} is not part {} of the READ of {} bytes at {:#x}",
                    asked.virtual_address, index, read.reth.length, read.reth.virtual_address),
        read.frame};
  });
}

void check_resend(RuleContext& context, const Sighting& packet, SeenRequest& first) {
  first.repeated = true;
  const bool headers = same_headers(first, packet);
  context.book.check(packet, roce::go_back_n, headers && same_payload(first, packet), [&] {
    // An application can change its buffer while the work request is still in flight. And without
    // the responses, a new connection from the same first PSN looks like a resend.
    const bool maybe_new = packet.flow.peer == nullptr && first.psn == packet.flow.exchange.first;
    return Breach{headers ? "has another payload than when it was first sent"
                          : "is another request than the first with that PSN",
                  first.frame, !headers && !maybe_new};
  });
}

void take_new(RuleContext& context, const Sighting& packet) {
  auto& flow = packet.flow;
  auto& exchange = flow.exchange;
  const auto& headers = packet.headers();
  const auto [least, most] = flow.read_span(exchange.read_length);
  const auto step = packet.psn() - exchange.highest;
  const bool follows = exchange.started && step == least && least == most;
  if (exchange.started && exchange.read_length != 0 && (follows || step < least)) {
    context.book.check(packet, roce::read_psns, follows, [&, least = least] {
      return Breach{fmt::format("lies within the {} PSNs of the READ before it", least),
                    exchange.reads.back().frame};
    });
  }
  check_segment(context, packet, follows);
  if (!exchange.started) exchange.first = packet.psn();
  if (packet.psn() - exchange.first > furthest_step) exchange.first = packet.psn() + -furthest_step;
  exchange.started = true;
  exchange.highest = packet.psn();
  exchange.read_length = 0;
  if (headers.kind().operation == Operation::read) {
    exchange.read_length = headers.reth.length;
    if (exchange.reads.size() == remembered_reads) exchange.reads.erase(exchange.reads.begin());
    exchange.reads.push_back({packet.psn(), headers.reth, packet.frame, follows});
  }
  auto seen = summary_of(packet);
  seen.run = exchange.run += follows ? 0 : 1;
  seen.messages = exchange.messages += headers.kind().ends ? 1 : 0;
  exchange.requests.add(seen);
  context.flows.track(flow);
}

}  // namespace

const char* find_size_fault(const Sighting& packet) {
  auto& flow = packet.flow;
  const auto& kind = packet.headers().kind();
  const auto size = packet.view.payload_size;
  if (!kind.carries_data()) return size == 0 ? nullptr : "has a payload";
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
  if (packet.headers().bth.pad_count != 0) return "is padded";
  return size == flow.pmtu && size != 0 ? nullptr : "is not of the size of the PMTU";
}

void check_request(RuleContext& context, const Sighting& packet) {
  auto& flow = packet.flow;
  auto& exchange = flow.exchange;
  auto* first =
      packet.psn() - exchange.highest > 0 ? nullptr : exchange.requests.find(packet.psn());
  if (exchange.started && starts_new_connection(packet, first)) {
    FlowTable::restart(flow);
    flow.pmtu = context.facts.pmtu.value_or(0);
    first = nullptr;
  }
  const auto& kind = packet.headers().kind();
  auto* read = kind.operation == Operation::read ? read_over(flow, packet.psn()) : nullptr;
  const bool is_old = exchange.started && (packet.psn() - exchange.highest <= 0 || read != nullptr);
  exchange.may_meet_rnr = exchange.may_meet_rnr || kind.needs_receive();
  if (read != nullptr) {
    check_read_retry(context, packet, *read);
  } else if (first != nullptr) {
    check_resend(context, packet, *first);
  }
  if (is_old) {
    ++exchange.repeats;
    if (read != nullptr && first == nullptr) first = exchange.requests.find(read->psn);
    if (packet.psn() - exchange.previous <= 0 || read != nullptr)
      check_rewind(context, packet, first);
  } else {
    take_new(context, packet);
  }
  exchange.previous = packet.psn();
  exchange.last_request = packet.time;
}

}  // namespace wireproof
