#pragma once

#include "checkers/roce/rule_context.h"
#include "harness/spec/roce.h"

// These rules judge a request that is new. Nearly every packet goes through them, so they are
// inline.
namespace wireproof {

/// A PSN further than this from its flow's highest belongs to a new connection.
inline constexpr std::int32_t furthest_roce_step = 1 << 16;

// These two are in out_of_turn_rules.cpp.
/// Judges a request that may be a resend, a READ, the first after a gap or the first of all.
[[gnu::noinline]] void check_out_of_turn(RuleContext& context, const ObservedRocePacket& packet);
/// A response cannot come before its request. But the capture may have missed a first transmission.
[[gnu::cold, gnu::noinline]] void note_early_response(RuleContext& context,
                                                      const ObservedRocePacket& packet);

/// Returns a digest of what the request is to read or write.
inline std::uint64_t target_of(const ObservedRocePacket& packet) {
  const auto& headers = packet.headers();
  if (packet.kind.headers == 0) return 0;
  const auto& [address, key, operand, compare] = headers.atomic;
  return (headers.reth.virtual_address + address) * 31 +
         (headers.reth.r_key + key) * 0x9e3779b9ULL + headers.reth.length * 131ULL +
         operand * 8191 + compare * 524287;
}

inline SeenRequest summary_of(const ObservedRocePacket& packet, const Exchange& exchange) {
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

/// Learns the flow's PMTU from a First or Middle. Returns what is wrong with the size of a packet
/// that carries data, or null.
inline const char* find_size_fault(const ObservedRocePacket& packet) {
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

/// IBTA C9-67, C9-69 to -71: a message is an Only, or else a First, Middles and a Last. `follows`
/// says that the request before this one was seen.
inline void check_segment(const ObservedRocePacket& packet, bool follows) {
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
  // After a fault the sum means nothing, and the message's later packets are not to blame.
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

/// Takes a request whose PSN is past the highest. `follows` says that the one before it was seen.
inline void take_new(RuleContext& context, const ObservedRocePacket& packet, bool follows) {
  auto& exchange = *packet.flow.exchange;
  const auto psn = packet.psn();
  check_segment(packet, follows);
  if (exchange.acknowledged && psn - *exchange.acknowledged <= 0)
    note_early_response(context, packet);
  if (psn - exchange.first > furthest_roce_step) exchange.first = psn + -furthest_roce_step;
  exchange.responses_ahead = 0;
  exchange.highest = psn;
  exchange.previous_was_resent = false;
  if (packet.kind.ends) ++exchange.messages;
  auto& seen = exchange.requests.add(psn, exchange.acknowledged, context.spare_request_slots);
  seen = summary_of(packet, exchange);
  context.flows.track(packet.flow);
}

/// Returns whether the request has the next PSN of a busy connection, and neither is a READ nor
/// follows one. Nearly every request is like that, and then it is known to be new.
inline bool comes_in_turn(const ObservedRocePacket& packet) {
  const auto* exchange = packet.flow.exchange.get();
  if (exchange == nullptr || !exchange->started) [[unlikely]]
    return false;
  const auto idle = packet.time - exchange->last_request;
  return packet.psn() == exchange->highest + 1 && exchange->read_length == 0 &&
         packet.kind.operation != Operation::read && idle >= 0s && idle <= long_idle;
}

/// Judges a request whose iCRC is not known to be bad.
inline void check_request(RuleContext& context, const ObservedRocePacket& packet) {
  if (comes_in_turn(packet)) [[likely]] {
    if (packet.kind.needs_receive()) packet.flow.exchange->may_meet_rnr = true;
    take_new(context, packet, /*follows=*/true);
  } else {
    check_out_of_turn(context, packet);
  }
  packet.flow.exchange->previous = packet.psn();
  packet.flow.exchange->last_request = packet.time;
}

}  // namespace wireproof
