// This file says how a requester takes feedback, finds losses and keeps its timers.

#include "generators/mrc/mrc_requester.h"

namespace wireproof {
namespace {

constexpr unsigned largest_timeout_exponent = 24;
constexpr Duration longest_back_off = mrc_timeout(largest_timeout_exponent);
/// Each sample moves the smoothed round trip by this fraction of the difference.
constexpr int rtt_gain_divisor = 8;

Status status_for(const Aeth& nak) {
  if (nak.syndrome == invalid_request) return Status::remote_invalid_request;
  return nak.syndrome == remote_access_error ? Status::remote_access : Status::remote_operation;
}

}  // namespace

[[gnu::flatten]] void MrcRequester::receive(const MrcDatagram& feedback, Time now) {
  if (state_.failed) return;
  if (feedback.is(MrcOpcode::ack)) {
    take_ack(feedback);
    return;
  }
  MrcHeaders ids;
  state_.profile->readings.set_ids(ids, state_.handle.number, state_.route.remote_qp);
  if (feedback.source_id != ids.source_id || feedback.destination_id != ids.destination_id) return;
  if (feedback.is(MrcOpcode::sack)) {
    take_sack(feedback, now);
  } else {
    take_nack(feedback, now);
  }
}

void MrcRequester::settle(Packet& packet) {
  if (!packet.sacked && !due_.empty()) due_.erase(number(packet.psn));
  packet.sacked = true;
  packet.in_flight = false;
}

void MrcRequester::advance_cack(Psn cack) {
  if (find(cack) == nullptr) return;
  for (; cack - cack_ > 0; cack_ = cack_ + 1) settle(*find(cack_ + 1));
  // Whatever SACKs were lost, nothing is on its way now.
  if (cack_ + 1 == first_psn_ + packets_.size()) in_flight_ = 0;
}

void MrcRequester::take_ack(const MrcDatagram& ack) {
  if (find(ack.psn) == nullptr || (ack.is_nak() && !ack.aeth.is_fatal())) return;
  if (ack.is_nak()) {
    fail(status_for(ack.aeth));
    return;
  }
  advance_cack(ack.psn);
  for (; ack.psn - first_psn_ >= 0; first_psn_ = first_psn_ + 1) {
    ++first_number_;
    packets_.pop_front();
  }
  due_.erase(due_.begin(), due_.lower_bound(first_number_));
  for (; sending_ != 0 && ack.psn - *messages_.front().last_psn >= 0; --sending_) {
    state_.completions.push_back({.index = messages_.front().index});
    if (has_immediate(messages_.front().work.verb)) --open_immediates_;
    messages_.pop_front();
  }
}

/// Returns for how long a packet that was overtaken may still be on a slower path.
Duration MrcRequester::patience() const {
  return smoothed_rtt_ + std::max(smoothed_rtt_, timeout_ / 16);
}

/// MRC 1.0 §7.5.2.2: a clear bit shows that a packet sent before the trigger has not arrived.
void MrcRequester::take_bitmap(const MrcDatagram& sack, Time trigger_sent) {
  const auto note_missing = [&](Packet* packet) {
    if (packet == nullptr || packet->sacked || packet->resent_on_sack ||
        packet->sent >= trigger_sent)
      return;
    packet->missing = true;
    timer_ = std::min(timer_, packet->sent + patience());
  };
  note_missing(find(sack.cack + 1));
  if (sack.out_of_order == 0) return;
  const auto bits = state_.profile->readings.bitmap(sack.bitmap);
  for (std::size_t bit = 0; bit < sack_bits; ++bit) {
    auto* packet = find(sack.bitmap_base() + bit);
    if ((bits >> bit & 1) != 0 && packet != nullptr) {
      settle(*packet);
    } else {
      note_missing(packet);
    }
  }
}

void MrcRequester::take_bytes(const MrcDatagram& sack, std::optional<Duration> rtt, Time now) {
  const auto units = std::max(Psn(sack.received_bytes) - Psn(received_units_), 0);
  const double bytes = received_bytes_unit * static_cast<double>(units);
  if (units != 0) received_units_ = sack.received_bytes;
  in_flight_ = std::max(in_flight_ - bytes, 0.0);
  if (sack.answers_probe) return;
  if (sack.window_penalty == 0)
    congestion_.acknowledged(bytes, sack.mark == PathMark::skip_once, rtt, now);
  congestion_.penalise(bytes, sack.window_penalty, sack.restore_window);
}

void MrcRequester::take_sack(const MrcDatagram& sack, Time now) {
  auto* trigger = sack.answers_probe ? nullptr : find(sack.trigger());
  std::optional<Duration> rtt;
  if (trigger != nullptr && !trigger->sacked && !trigger->resent) rtt = now - trigger->sent;
  if (rtt) smoothed_rtt_ += (*rtt - smoothed_rtt_) / rtt_gain_divisor;
  take_bytes(sack, rtt, now);
  if (state_.settings.dynamic_mpr && sack.mpr != 0 && sack.cack - cack_ > 0) mpr_ = sack.mpr;
  advance_cack(sack.cack);
  if (trigger != nullptr) settle(*trigger);
  // A late first transmission says nothing of what was sent before its resend.
  take_bitmap(
      sack, trigger != nullptr && trigger->resent == sack.retransmit ? trigger->sent : Time::min());
  paths_.on_feedback(sack.entropy, sack.mark, sack.answers_probe, now);
}

void MrcRequester::give_up_on(Packet& packet) {
  if (packet.in_flight) {
    in_flight_ = std::max(in_flight_ - packet.nominal_size, 0.0);
    congestion_.lost();
  }
  packet.in_flight = false;
  packet.missing = false;
  due_.insert(number(packet.psn));
}

bool MrcRequester::use_retry(Packet& packet) {
  const auto& settings = state_.settings;
  ++packet.retries;
  if (settings.exponential_retries == endless_retries ||
      packet.retries <= settings.linear_retries + settings.exponential_retries)
    return true;
  fail(Status::retry_exceeded);
  return false;
}

/// MRC 1.0 §7.5.3: a NACK with a retriable reason draws a resend.
void MrcRequester::take_nack(const MrcDatagram& nack, Time now) {
  if (nack.reason == NackReason::unexpected_event) {
    fail(Status::remote_operation);
    return;
  }
  if (nack.reason == NackReason::trimmed)
    paths_.on_feedback(nack.entropy, PathMark::skip_once, false, now);
  auto* packet = find(nack.nack_psn);
  if (packet == nullptr || !packet->in_flight || !use_retry(*packet)) return;
  packet->wait = timeout_;
  give_up_on(*packet);
}

/// Queues for resending each packet whose timeout has run out, or that is too long overtaken.
void MrcRequester::expire(Time now) {
  timer_ = never;
  bool any_in_flight = false;
  for (auto& packet : packets_) {
    // The last packet is sent again even after its SACK, in case the Transport ACK was lost.
    const bool awaits_ack = &packet == &packets_.back() && packet.psn == cack_ && due_.empty();
    if (!packet.in_flight && !awaits_ack) continue;
    const bool is_overtaken = packet.missing && !packet.sacked;
    const bool is_late = is_overtaken && now >= packet.sent + patience();
    const bool timed_out = now >= packet.sent + packet.wait;
    if (!is_late && !timed_out) {
      const auto wait = is_overtaken ? std::min(patience(), packet.wait) : packet.wait;
      timer_ = std::min(timer_, packet.sent + wait);
      any_in_flight = any_in_flight || packet.in_flight;
      continue;
    }
    if (timed_out && !use_retry(packet)) return;
    const auto doublings =
        packet.retries - std::min(packet.retries, state_.settings.linear_retries);
    if (!state_.reads_other(Disputed::back_off))
      packet.wait = std::min(timeout_ * (1L << std::min(doublings, largest_timeout_exponent)),
                             longest_back_off);
    packet.resent_on_sack = packet.resent_on_sack || !timed_out;
    if (!packet.sacked) paths_.suspect(packet.path, now);
    give_up_on(packet);
  }
  if (!any_in_flight) in_flight_ = 0;
}

}  // namespace wireproof
