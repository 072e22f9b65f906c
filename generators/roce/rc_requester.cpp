#include "generators/roce/rc_requester.h"

#include <algorithm>
#include <cstring>

namespace wireproof {
namespace {

/// At most this many packets are in flight.
constexpr std::uint64_t window = 256;
/// IBTA C9-132: this rnr_retry means that the requester never gives up.
constexpr std::uint32_t endless_rnr_retry = 7;
/// Within a long message, one packet in this many has AckReq.
constexpr std::uint64_t ack_period = 64;

Status status_for(std::uint8_t syndrome) {
  if (syndrome == invalid_request) return Status::remote_invalid_request;
  return syndrome == remote_access_error ? Status::remote_access : Status::remote_operation;
}

}  // namespace

void RcRequester::post(const Work& work) {
  if (state_.on_post) state_.on_post();
  const auto first = posted_packets_;
  posted_packets_ += packets_for(work.size, state_.settings.pmtu);
  messages_.push_back({work, posted_++, first, posted_packets_, posted_receives_});
  has_wanted_data_ = has_wanted_data_ || messages_.back().wants_data();
  if (needs_receive(work.verb)) ++posted_receives_;
  if (state_.failed) fail(Status::flushed);
}

const RcRequester::Message& RcRequester::message_at(std::uint64_t packet) const {
  std::size_t index = 0;
  while (messages_[index].end <= packet) ++index;
  return messages_[index];
}

/// IBTA C9-162, -163: without credit a SEND may emit its first packet, and waits for that to be
/// acknowledged.
bool RcRequester::lacks_credit(const Message& message) const {
  return needs_receive(message.work.verb) && message.receives_before >= credit_limit_ &&
         oldest_ <= message.first;
}

Time RcRequester::ready_at() const {
  if (state_.failed || next_ == posted_packets_ || next_ >= oldest_ + window) return never;
  if (!has_wanted_data_ && credit_limit_ == UINT64_MAX) return rnr_until_;
  std::uint32_t outstanding = 0;
  for (const auto& message : messages_) {
    if (message.first > next_) break;
    const bool is_send = message.work.verb != Verb::write_immediate;
    if (lacks_credit(message) && next_ >= (is_send ? message.first + 1 : message.end)) return never;
    if (message.wants_data() && ++outstanding > state_.settings.read_depth) return never;
  }
  return rnr_until_;
}

void RcRequester::build(const Message& message, std::uint64_t packet, RocePacket& request) const {
  const auto& work = message.work;
  const auto pmtu = state_.settings.pmtu;
  const auto done = static_cast<std::uint32_t>(packet - message.first) * pmtu;
  // Copying a constant is several times quicker than making a temporary.
  static constexpr RoceHeaders blank;
  static_cast<RoceHeaders&>(request) = blank;
  request.payload.clear();
  request.lent = {};
  request.bth.ack_req = true;
  request.bth.psn = Psn(state_.settings.send_psn) + packet;
  request.reth = {.virtual_address = work.remote_address + done,
                  .r_key = work.r_key,
                  .length = work.size - done};
  if (work.verb == Verb::read) {
    request.bth.opcode = Opcode::read_request;
  } else if (is_atomic(work.verb)) {
    request.bth.opcode = work.verb == Verb::fetch_add ? Opcode::fetch_add : Opcode::compare_swap;
    request.atomic = {.virtual_address = work.remote_address,
                      .r_key = work.r_key,
                      .swap_or_add = work.operand,
                      .compare = work.compare};
  } else {
    const bool writes = work.verb == Verb::write || work.verb == Verb::write_immediate;
    const bool ends = packet + 1 == message.end;
    request.bth.opcode = data_opcode(writes ? Operation::write : Operation::send, done == 0, ends,
                                     has_immediate(work.verb));
    request.bth.ack_req = ends || (packet + 1) % ack_period == 0 || lacks_credit(message);
    request.immediate = static_cast<std::uint32_t>(work.operand);
    request.lent =
        Bytes(state_.memory).subspan(work.offset + done, std::min(work.size - done, pmtu));
    if (!state_.lends_payloads) append(request.payload, std::exchange(request.lent, {}));
  }
}

[[gnu::flatten]] void RcRequester::next(Time now, RocePacket& packet) {
  const auto& message = message_at(next_);
  build(message, next_, packet);
  if (next_ < sent_) ++state_.events->resent;
  next_ = message.wants_data() ? message.end : next_ + 1;
  sent_ = std::max(sent_, next_);
  if (timer_ == never && packet.bth.ack_req) restart_timer(now);
}

void RcRequester::restart_timer(Time now) {
  const auto exponent = state_.settings.timeout;
  timer_ = exponent == 0 || oldest_ == next_ ? never : now + transport_timeout(exponent);
}

void RcRequester::expire(Time now) {
  if (now < timer_ || state_.failed) return;
  ++state_.events->timeouts;
  retry();
}

void RcRequester::receive(const RocePacket& response, Time now) {
  const auto ahead = response.psn() - (Psn(state_.settings.send_psn) + oldest_);
  const auto packet = oldest_ + ahead;
  const auto& aeth = response.aeth;
  const bool reserved = response.is_nak() && !aeth.is_rnr() && !aeth.is_fatal() &&
                        aeth.syndrome != psn_sequence_error;
  if (state_.failed || reserved || ahead < -1 || (ahead >= 0 && packet >= sent_)) return;
  if (response.is_ack()) {
    if (!acknowledge_before(packet + 1, now)) {
      imply_nak();
      return;
    }
    const auto used = messages_.empty() ? posted_receives_ : messages_.front().receives_before;
    credit_limit_ =
        aeth.syndrome == ack_without_credits ? UINT64_MAX : used + aeth_scale(aeth.code());
  } else if (ahead >= 0) {
    if (!acknowledge_before(packet, now)) {
      imply_nak();
      return;
    }
    if (response.is_nak()) {
      take_nak(aeth, now);
    } else {
      take_data(response, now);
    }
  }
}

bool RcRequester::acknowledge_before(std::uint64_t end, Time now) {
  while (oldest_ < end) {
    if (messages_.front().wants_data()) return false;
    advance_to(std::min(end, messages_.front().end), now);
  }
  return true;
}

void RcRequester::advance_to(std::uint64_t packet, Time now) {
  oldest_ = packet;
  next_ = std::max(next_, oldest_);
  retries_ = 0;
  rnr_retries_ = 0;
  nak_implied_ = false;
  restart_timer(now);
  if (oldest_ < messages_.front().end) return;
  state_.completions.push_back({.index = messages_.front().index});
  messages_.pop_front();
}

void RcRequester::take_data(const RocePacket& response, Time now) {
  const auto& message = messages_.front();
  const auto done = (oldest_ - message.first) * state_.settings.pmtu;
  const auto offset = message.work.offset + done;
  const auto operation = response.kind().operation;
  if (is_atomic(message.work.verb) && operation == Operation::atomic_acknowledge) {
    std::memcpy(&state_.memory[offset], &response.original, sizeof response.original);
  } else if (message.work.verb == Verb::read && operation == Operation::read_response &&
             response.body().size() ==
                 std::min<std::uint64_t>(message.work.size - done, state_.settings.pmtu)) {
    state_.place(response, offset);
  } else {
    fail(Status::other_error);
    return;
  }
  advance_to(oldest_ + 1, now);
}

void RcRequester::take_nak(const Aeth& nak, Time now) {
  if (nak.is_fatal()) {
    fail(status_for(nak.syndrome));
    return;
  }
  if (!nak.is_rnr()) {
    ++state_.events->sequence_naks_received;
    retry();
    return;
  }
  const auto allowed = state_.settings.rnr_retry;
  if (allowed != endless_rnr_retry && rnr_retries_++ == allowed) {
    fail(Status::rnr_retry_exceeded);
    return;
  }
  next_ = oldest_;
  timer_ = never;
  rnr_until_ = now + rnr_wait(nak.code());
}

/// IBTA 9.7.5.1.2: a response past an unanswered READ or atomic implies a NAK. That counts only
/// once for a gap, since the responses that follow it were already on their way.
void RcRequester::imply_nak() {
  if (nak_implied_) return;
  nak_implied_ = true;
  ++state_.events->implied_naks;
  retry();
}

/// IBTA C9-137, -142: the requester goes back to the oldest unacknowledged PSN, retry_cnt times.
void RcRequester::retry() {
  if (retries_++ == state_.settings.retry_count) {
    fail(Status::retry_exceeded);
    return;
  }
  next_ = oldest_;
  timer_ = never;
}

void RcRequester::fail(Status status) {
  state_.failed = true;
  timer_ = never;
  for (const auto& message : messages_) {
    state_.completions.push_back({.status = status, .index = message.index});
    status = Status::flushed;
  }
  messages_.clear();
}

}  // namespace wireproof
