// This file says how a requester sends. mrc_recovery.cpp takes the feedback and keeps the timers.

#include "generators/mrc/mrc_requester.h"

namespace wireproof {

namespace {

/// A full data packet's UDP length exceeds the PMTU by about this much.
constexpr std::uint32_t data_header_allowance = 48;

}  // namespace

MrcRequester::MrcRequester(MrcState& state)
    : state_(state),
      timeout_(mrc_timeout(state.settings.timeout)),
      paths_(state, std::max(timeout_, 4 * state.profile->base_rtt)),
      congestion_(nominal_size(state.settings.pmtu + data_header_allowance),
                  state.profile->max_window, state.profile->base_rtt),
      msn_(state.reads_other(Disputed::first_msn) ? 0 : 1),
      rqmsn_(msn_),
      first_psn_(state.settings.send_psn),
      cack_(first_psn_ + -1),
      mpr_(state.settings.peer_mpr),
      smoothed_rtt_(state.profile->base_rtt) {}

void MrcRequester::post(const Work& work) {
  messages_.push_back({work, posted_++});
  if (state_.failed) fail(Status::flushed);
}

void MrcRequester::fail(Status status) {
  for (const auto& message : messages_) {
    state_.completions.push_back({.status = status, .index = message.index});
    status = Status::flushed;
  }
  state_.failed = true;
  messages_.clear();
  packets_.clear();
  due_.clear();
  sending_ = 0;
}

MrcRequester::Packet* MrcRequester::find(Psn psn) {
  const auto index = psn - first_psn_;
  return index >= 0 && index < std::ssize(packets_) ? &packets_[index] : nullptr;
}

/// MRC 1.0 §7.5.4: the responder's MPR bounds how far past cack a PSN may lie.
bool MrcRequester::in_window(Psn psn) const {
  return psn - cack_ <= static_cast<std::int32_t>(mpr_ * psns_per_mpr) +
                            (state_.reads_other(Disputed::window_edge) ? 1 : 0);
}

bool MrcRequester::has_new_packet() const {
  if (sending_ == messages_.size() || !in_window(first_psn_ + packets_.size())) return false;
  const bool needs_slot = sent_of_it_ == 0 && has_immediate(messages_[sending_].work.verb);
  return !needs_slot || open_immediates_ < std::max(state_.settings.peer_immediates, 1U);
}

/// MRC 1.0 §6.2.2.2: each packet's RETH has its own address, and the message's key and length.
MrcRequester::Packet& MrcRequester::cut_packet() {
  auto& message = messages_[sending_];
  const auto& work = message.work;
  const bool immediate = has_immediate(work.verb);
  const auto size = std::min(work.size - sent_of_it_, state_.settings.pmtu);
  const bool ends = sent_of_it_ + size == work.size;
  if (immediate && sent_of_it_ == 0) ++open_immediates_;
  const auto psn = first_psn_ + packets_.size();
  // Filling in a copy of a constant is several times quicker than making a temporary.
  static constexpr Packet blank;
  auto& packet = packets_.reuse_back() = blank;
  packet.opcode = write_opcode(sent_of_it_ == 0, ends, immediate);
  packet.psn = psn;
  packet.rqmsn = immediate ? rqmsn_ : std::uint16_t{0};
  packet.msn = msn_;
  packet.reth = {work.remote_address + sent_of_it_, work.r_key, work.size};
  packet.immediate = ends && immediate ? static_cast<std::uint32_t>(work.operand) : 0;
  packet.offset = work.offset + sent_of_it_;
  packet.size = size;
  packet.wait = timeout_;
  sent_of_it_ += size;
  if (!ends) return packet;
  message.last_psn = packet.psn;
  ++sending_;
  sent_of_it_ = 0;
  ++msn_;
  if (immediate) ++rqmsn_;
  return packet;
}

void MrcRequester::transmit(Packet& packet, std::size_t path, Time now, MrcDatagram& datagram) {
  const auto& profile = *state_.profile;
  state_.address(datagram, packet.opcode, state_.route.entropies[path],
                 packet.resent ? profile.retransmit_dscp : profile.data_dscp);
  datagram.psn = packet.psn;
  datagram.rqmsn = packet.rqmsn;
  datagram.msn = packet.msn;
  // The fields have only just been stored, and a wider load would have to wait for them.
  datagram.reth = {packet.reth.virtual_address, packet.reth.r_key, packet.reth.length};
  datagram.immediate = packet.immediate;
  datagram.retransmit = packet.resent;
  datagram.lent = Bytes(state_.memory).subspan(packet.offset, packet.size);

  packet.nominal_size = nominal_size(datagram.true_udp_length());
  packet.sent = now;
  packet.path = path;
  packet.missing = false;
  packet.in_flight = !packet.sacked;
  if (packet.in_flight) in_flight_ += packet.nominal_size;
  timer_ = std::min(timer_, now + packet.wait);
  ++state_.events.data_sent;
  // The requester asks for feedback whenever it cannot go on without any.
  datagram.ack_request = packet.resent || !has_new_packet() || in_flight_ >= congestion_.window();
  if (!profile.lends_payloads) append(datagram.payload, std::exchange(datagram.lent, {}));
}

bool MrcRequester::next_resend(unsigned ready, Time now, MrcDatagram& datagram) {
  auto& packet = packets_[*due_.begin() - first_number_];
  if (!in_window(packet.psn)) return false;
  const auto path = paths_.pick(ready, packet.path);
  if (path == PathSet::no_path) return false;
  due_.erase(due_.begin());
  packet.resent = true;
  ++state_.events.resent;
  transmit(packet, path, now, datagram);
  return true;
}

bool MrcRequester::next_probe(unsigned ready, Time now, MrcDatagram& datagram) {
  const auto path = paths_.probe(ready, now);
  if (!path) return false;
  const auto& profile = *state_.profile;
  state_.address(
      datagram, MrcOpcode::probe, state_.route.entropies[*path],
      state_.reads_other(Disputed::probe_class) ? profile.control_dscp : profile.data_dscp);
  datagram.source_id = mrc_id_of(state_.handle.number);
  datagram.destination_id = mrc_id_of(state_.route.remote_qp);
  datagram.probe_id = ++probe_id_;
  return true;
}

[[gnu::flatten]] bool MrcRequester::next(unsigned ready, Time now, MrcDatagram& datagram) {
  if (now >= timer_) expire(now);
  if (state_.failed) return false;
  if (now >= paths_.next_probe() && next_probe(ready, now, datagram)) return true;
  if (in_flight_ >= congestion_.window()) return false;
  if (!due_.empty()) return next_resend(ready, now, datagram);
  const auto path = has_new_packet() ? paths_.pick(ready) : PathSet::no_path;
  if (path == PathSet::no_path) return false;
  transmit(cut_packet(), path, now, datagram);
  return true;
}

}  // namespace wireproof
