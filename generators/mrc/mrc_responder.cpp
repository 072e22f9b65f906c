#include "generators/mrc/mrc_responder.h"

namespace wireproof {
namespace {

/// Even a small packet counts for this much towards the next SACK.
constexpr std::size_t least_trigger_bytes = 1024;
/// The rcvd_bytes field has 24 bits, and wraps.
constexpr std::uint32_t received_bytes_mask = 0xffffff;

Psn later_of(Psn a, Psn b) { return a - b > 0 ? a : b; }

}  // namespace

MrcResponder::MrcResponder(MrcState& state, ControlQueues& outbox)
    : state_(state),
      outbox_(outbox),
      cack_(Psn(state.settings.receive_psn) + -1),
      lowest_unsacked_(cack_) {}

/// MRC 1.0 §7.4.4: a timestamp is echoed, with the service time added if that is agreed.
std::uint16_t MrcResponder::timestamp_for(const MrcDatagram& packet) const {
  const auto given = packet.timestamp_type == 1 ? packet.timestamp : 0;
  const bool adjusts = state_.settings.service_time && !packet.private_unit;
  return static_cast<std::uint16_t>(given +
                                    (adjusts ? state_.profile->service_time / timestamp_unit : 0));
}

MrcDatagram& MrcResponder::add_feedback(MrcOpcode opcode, const MrcDatagram& trigger) {
  const auto& readings = state_.profile->readings;
  auto& feedback = outbox_.add(state_, opcode, state_.way_back(trigger));
  feedback.retransmit = trigger.retransmit;
  feedback.timestamp = timestamp_for(trigger);
  feedback.entropy = readings.entropy(trigger.source_port, trigger.ip.flow_label);
  readings.set_ids(feedback, state_.route.remote_qp, state_.handle.number);
  return feedback;
}

void MrcResponder::send_ack(const MrcDatagram& trigger, std::uint8_t syndrome, Psn psn) {
  auto& ack = outbox_.add(state_, MrcOpcode::ack, state_.way_back(trigger));
  ack.psn = psn;
  ack.aeth = {syndrome, msn_};
  state_.failed = state_.failed || syndrome != ack_without_credits;
}

void MrcResponder::send_nack(const MrcDatagram& packet, NackReason reason) {
  auto& nack = add_feedback(MrcOpcode::nack, packet);
  nack.psn = packet.psn;
  nack.nack_psn = packet.psn;
  nack.reason = reason;
  nack.cc_type = 2;
  if (nack.is_trim_nack()) nack.udp_length = packet.udp_length.value_or(packet.true_udp_length());
}

/// Returns a bit for each PSN from `base` on that has arrived. `base` is not before cack.
std::uint64_t MrcResponder::bitmap_from(Psn base) const {
  const auto first = base - cack_ - 1;
  const auto bits = std::min<std::ptrdiff_t>(sack_bits, std::ssize(held_) - first);
  std::uint64_t bitmap = 0;
  for (std::ptrdiff_t bit = 0; bit < bits; ++bit) {
    if (first + bit < 0 || held_[first + bit].arrived) bitmap |= 1ULL << bit;
  }
  return bitmap;
}

/// MRC 1.0 §7.5.2: a SACK has cack, a bitmap of what has arrived past it, and the trigger's
/// entropy.
void MrcResponder::send_sack(const MrcDatagram& trigger) {
  auto& sack = add_feedback(MrcOpcode::sack, trigger);
  const auto highest = cack_ + held_.size();
  auto base = later_of(lowest_unsacked_, cack_);
  if (base + sack_bits - highest >= 0) base = later_of(highest + (1 - sack_bits), cack_);
  lowest_unsacked_ = base + sack_bits;
  sack.bitmap = state_.profile->readings.bitmap(bitmap_from(base));
  sack.bitmap_offset = static_cast<std::int16_t>(base - cack_);
  sack.answers_probe = trigger.is(MrcOpcode::probe);
  sack.psn = sack.answers_probe ? Psn() : cack_;
  sack.cack = cack_;
  sack.trigger_offset = static_cast<std::int16_t>(
      sack.answers_probe ? trigger.probe_id : std::max(trigger.psn - cack_, INT16_MIN));
  sack.mark = trigger.outer().ecn == Ecn::ce ? PathMark::skip_once : PathMark::none;
  const bool states_mpr = state_.settings.dynamic_mpr || state_.reads_other(Disputed::static_mpr);
  sack.mpr = static_cast<std::uint8_t>(states_mpr ? state_.settings.mpr : 0);
  sack.out_of_order = static_cast<std::uint16_t>(out_of_order_);
  sack.received_bytes =
      (received_bytes_ + received_bytes_unit - 1) / received_bytes_unit & received_bytes_mask;
  bytes_since_sack_ = 0;
}

std::uint8_t MrcResponder::fault_in(const MrcDatagram& packet) const {
  const auto size = packet.body().size();
  const auto pmtu = state_.settings.pmtu;
  const auto& [address, r_key, length] = packet.reth;
  const bool is_only = packet.begins() && packet.ends();
  const bool fits = (packet.ends() ? size <= pmtu && (size != 0 || is_only) : size == pmtu) &&
                    (is_only ? length == size : length > size);
  if (!fits || (packet.has_immediate() && packet.psn != cack_ + 1 &&
                held_immediates_ >= state_.settings.immediates))
    return invalid_request;
  const auto offset = address - state_.handle.address;
  const bool allowed = state_.remote_write && r_key == state_.handle.r_key &&
                       offset <= state_.memory.size() && size <= state_.memory.size() - offset;
  return allowed || size == 0 ? 0 : remote_access_error;
}

void MrcResponder::place(const MrcDatagram& packet, std::size_t index) {
  if (!packet.body().empty()) {
    const auto offset = packet.reth.virtual_address - state_.handle.address;
    state_.placement->defer(packet.body(), &state_.memory[offset]);
    if (packet.lent.empty()) state_.placement->finish();
  }
  while (held_.size() <= index) held_.reuse_back().arrived = false;
  auto& held = held_[index];
  held.arrived = true;
  held.ends = packet.ends();
  held.completion.reset();
  if (packet.has_immediate()) {
    held.completion = {.receive = true, .size = packet.reth.length, .immediate = packet.immediate};
    ++held_immediates_;
  }
  ++out_of_order_;
  received_bytes_ += nominal_size(packet.true_udp_length());
  bytes_since_sack_ += std::max(packet.body().size(), least_trigger_bytes);
  state_.events.placed_bytes += packet.body().size();
}

bool MrcResponder::complete(const MrcDatagram& packet) {
  bool ended = false;
  for (; !held_.empty() && held_.front().arrived; held_.pop_front()) {
    if (auto& completion = held_.front().completion) {
      if (receives_used_ == receives_) {
        send_ack(packet, remote_operational_error, cack_ + 1);
        break;
      }
      completion->index = receives_used_++;
      state_.completions.push_back(*completion);
      --held_immediates_;
    }
    cack_ = cack_ + 1;
    --out_of_order_;
    if (held_.front().ends) ++msn_;
    ended = ended || held_.front().ends;
  }
  return ended;
}

void MrcResponder::receive_data(const MrcDatagram& packet) {
  const auto index = packet.psn - cack_ - 1;
  if (index >= static_cast<std::int32_t>(state_.settings.mpr * psns_per_mpr)) {
    if (state_.reads_other(Disputed::beyond_window)) send_nack(packet, NackReason::beyond_window);
    return;
  }
  if (index < 0 || (index < std::ssize(held_) && held_[index].arrived)) {
    ++state_.events.duplicates;
    if (state_.reads_other(Disputed::counts_duplicates))
      received_bytes_ += nominal_size(packet.true_udp_length());
    send_sack(packet);
    if (index < 0) send_ack(packet, ack_without_credits, cack_);
    return;
  }
  if (const auto syndrome = fault_in(packet); syndrome != 0) {
    send_ack(packet, syndrome, packet.psn);
    return;
  }
  if (index != 0 && out_of_order_ >= state_.profile->most_out_of_order) {
    send_nack(packet, NackReason::no_bitmap);
    return;
  }

  place(packet, index);
  const bool ended = complete(packet);
  if (state_.failed) return;
  const bool has_caught_up = asked_at_ && cack_ - *asked_at_ >= 0;
  if (has_caught_up) asked_at_.reset();
  if (packet.ack_request && packet.psn - cack_ > 0)
    asked_at_ = later_of(asked_at_.value_or(packet.psn), packet.psn);
  const bool is_urgent =
      packet.ack_request || packet.retransmit || packet.outer().ecn == Ecn::ce || has_caught_up;
  if (packet.psn - lowest_unsacked_ < 0 && !is_urgent) lowest_unsacked_ = packet.psn;
  if (is_urgent || bytes_since_sack_ > state_.profile->sack_threshold) send_sack(packet);
  if (ended || has_caught_up || (packet.ack_request && index == 0))
    send_ack(packet, ack_without_credits, cack_);
}

[[gnu::flatten]] void MrcResponder::receive(const MrcDatagram& packet) {
  if (state_.failed) return;
  if (packet.is(MrcOpcode::probe)) {
    send_sack(packet);
    return;
  }
  if (packet.is_data()) {
    receive_data(packet);
  } else {
    send_ack(packet, invalid_request, packet.psn);
  }
}

void MrcResponder::receive_trimmed(const MrcDatagram& packet, bool last_hop) {
  if (state_.failed || !state_.settings.trim_nack) return;
  send_nack(packet, last_hop ? NackReason::trimmed_last_hop : NackReason::trimmed);
}

}  // namespace wireproof
