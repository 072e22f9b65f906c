#include "generators/roce/rc_responder.h"

#include <algorithm>
#include <cstring>

namespace wireproof {
namespace {

constexpr std::uint32_t atomic_size = 8;
constexpr std::size_t saved_atomics = 64;
constexpr std::uint32_t largest_message = 1U << 31;

}  // namespace

RocePacket RcResponder::next() {
  auto packet = std::move(responses_.front());
  responses_.pop_front();
  return packet;
}

RocePacket& RcResponder::respond(Opcode opcode, Psn psn, std::uint8_t syndrome) {
  auto& packet = responses_.push_back({});
  packet.bth = {.opcode = opcode, .psn = psn};
  packet.aeth = {syndrome, msn_};
  return packet;
}

[[gnu::flatten]] void RcResponder::receive(const RocePacket& request) {
  if (state_.failed) return;
  // A READ or an atomic must see all that was written before it.
  if (!request.kind().carries_data()) state_.placement->finish();
  const auto ahead = request.psn() - expected();
  if (ahead < 0) {
    repeat(request);
    return;
  }
  if (ahead > 0) {
    // IBTA C9-114: a gap draws one NAK, and later requests are dropped in silence.
    if (awaiting_resend_) return;
    awaiting_resend_ = true;
    ++state_.events->sequence_naks_sent;
    respond(Opcode::acknowledge, expected(), psn_sequence_error);
    return;
  }
  const auto operation = request.kind().operation;
  auto refusal = check_form(request);
  if (!refusal && operation == Operation::read) {
    ++msn_;
    refusal = answer_read(request);
  } else if (!refusal) {
    refusal = operation == Operation::atomic ? execute_atomic(request) : take_data(request);
  }
  awaiting_resend_ = refusal.has_value();
  if (refusal) {
    const auto& nak = respond(Opcode::acknowledge, request.psn(), *refusal);
    state_.failed = nak.aeth.is_fatal();
  } else {
    taken_ +=
        packets_for(operation == Operation::read ? request.reth.length : 0, state_.settings.pmtu);
  }
}

/// A requester that asks for a READ again discards whatever of the first answer is still to come.
void RcResponder::withdraw_read_responses(Psn from) {
  for (auto left = responses_.size(); left != 0; --left) {
    auto queued = next();
    const bool is_withdrawn =
        queued.kind().operation == Operation::read_response && queued.psn() - from >= 0;
    if (!is_withdrawn) responses_.push_back(std::move(queued));
  }
}

/// Answers a duplicate. A READ is executed again (IBTA C9-107), an atomic gets its saved result
/// (o9-66), and a SEND or WRITE is only acknowledged (C9-105).
void RcResponder::repeat(const RocePacket& request) {
  ++state_.events->duplicates;
  const auto operation = request.kind().operation;
  if (operation == Operation::read) {
    withdraw_read_responses(request.psn());
    answer_read(request);
  } else if (operation == Operation::atomic) {
    const auto saved = std::ranges::find(atomic_results_, request.psn(), &RocePacket::psn);
    if (saved != atomic_results_.end()) responses_.push_back(*saved);
  } else if (request.bth.ack_req) {
    respond(Opcode::acknowledge, expected() + -1);
  }
}

/// IBTA C9-81 to -85, C9-91 to -94: an opcode out of sequence or a wrong length is an invalid
/// request.
RcResponder::Refusal RcResponder::check_form(const RocePacket& request) const {
  const auto& kind = request.kind();
  const auto size = request.body().size();
  const auto pmtu = state_.settings.pmtu;
  const bool follows = open_ ? !kind.begins && kind.operation == open_->operation : kind.begins;
  const bool sized = kind.ends ? size <= pmtu && (kind.begins || size > 0) : size == pmtu;
  const bool valid = kind.is_request() && follows && sized && (kind.carries_data() || size == 0) &&
                     request.reth.length <= largest_message;
  return valid ? Refusal() : invalid_request;
}

std::optional<std::size_t> RcResponder::offset_of(const Reth& range) const {
  if (range.length == 0) return 0;  // IBTA C9-88: no key or address is checked.
  const auto offset = range.virtual_address - state_.handle.address;
  const auto size = state_.memory.size();
  const bool inside = offset <= size && range.length <= size - offset;
  return range.r_key == state_.handle.r_key && inside ? std::optional(offset) : std::nullopt;
}

RcResponder::Refusal RcResponder::take_data(const RocePacket& request) {
  const auto& kind = request.kind();
  if (kind.needs_receive() && buffers_.empty()) {
    return static_cast<std::uint8_t>(rnr_nak | state_.settings.rnr_timer);
  }
  if (kind.begins && kind.operation == Operation::send) {
    open_ = {kind.operation, buffers_.front().offset, buffers_.front().size};
  } else if (kind.begins) {
    const auto offset = offset_of(request.reth);
    if (!offset || !state_.remote_write) return remote_access_error;
    open_ = {kind.operation, *offset, request.reth.length};
  }
  auto& message = open_.value();
  const auto size = request.body().size();
  const bool must_fill = kind.ends && kind.operation == Operation::write;
  if (size > message.room || (must_fill && size != message.room)) {
    if (kind.begins) open_.reset();
    return invalid_request;
  }
  state_.place(request, message.offset);
  message.offset += size;
  message.room -= size;
  message.received += static_cast<std::uint32_t>(size);
  if (kind.ends) ++msn_;
  if (kind.ends && kind.needs_receive()) {
    buffers_.pop_front();
    state_.completions.push_back(
        {.receive = true,
         .index = buffers_used_++,
         .size = message.received,
         .immediate = kind.has(OpcodeInfo::immediate) ? request.immediate : 0});
  }
  if (kind.ends) open_.reset();
  if (request.bth.ack_req) respond(Opcode::acknowledge, request.psn());
  return {};
}

RcResponder::Refusal RcResponder::answer_read(const RocePacket& request) {
  const auto offset = offset_of(request.reth);
  if (!offset) return remote_access_error;
  const auto pmtu = state_.settings.pmtu;
  auto rest = Bytes(state_.memory).subspan(*offset, request.reth.length);
  const auto count = packets_for(rest.size(), pmtu);
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto piece = rest.first(std::min<std::size_t>(rest.size(), pmtu));
    const auto opcode = data_opcode(Operation::read_response, i == 0, i + 1 == count);
    append(respond(opcode, request.psn() + i).payload, piece);
    rest = rest.subspan(piece.size());
  }
  return {};
}

RcResponder::Refusal RcResponder::execute_atomic(const RocePacket& request) {
  const auto& atomic = request.atomic;
  if (atomic.virtual_address % atomic_size != 0) return invalid_request;
  const auto offset = offset_of({atomic.virtual_address, atomic.r_key, atomic_size});
  if (!offset) return remote_access_error;
  std::uint64_t original = 0;
  std::memcpy(&original, &state_.memory[*offset], atomic_size);
  auto value = original + atomic.swap_or_add;
  if (request.bth.opcode == Opcode::compare_swap) {
    value = original == atomic.compare ? atomic.swap_or_add : original;
  }
  std::memcpy(&state_.memory[*offset], &value, atomic_size);
  ++msn_;
  auto& response = respond(Opcode::atomic_acknowledge, request.psn());
  response.original = original;
  if (atomic_results_.size() == saved_atomics) atomic_results_.pop_front();
  atomic_results_.push_back(response);
  return {};
}

}  // namespace wireproof
