#include "generators/roce/roce_peer.h"

#include <stdexcept>

namespace wireproof {
namespace {

/// A frame adds about this much to its payload.
constexpr std::size_t header_allowance = 78;
/// The default partition has all these bits of its P_Key set.
constexpr std::uint16_t default_partition = 0x7fff;

Time data_ready_at(const RocePeer::QueuePair& pair) {
  return pair.responder.has_response() ? Time::min() : pair.requester.ready_at();
}

Time due_of(const RocePeer::QueuePair& pair) {
  if (pair.cnp_due) return Time::min();
  if (!pair.path) return never;
  const auto data = std::max(data_ready_at(pair), pair.rate.next_allowed());
  return pair.state.failed ? data : std::min(data, pair.requester.timer());
}

bool has_packet(const RocePeer::QueuePair& pair, Time now) {
  return pair.cnp_due || now >= std::max(data_ready_at(pair), pair.rate.next_allowed());
}

bool is_well_formed(const RoceView& view, PendingCopy* placement) {
  return view.udp && view.ip_fault == nullptr && view.length_fault == nullptr &&
         view.icrc_ok(placement);
}

}  // namespace

RoceArrival::RoceArrival(const RoceView& view)
    : ip(view.ip.header), packet(view.packet()), well_formed(is_well_formed(view, nullptr)) {}

void RoceArrival::lend(const RoceView& view, PendingCopy& placement) {
  // The IP header is copied before the CRC, so that the copy is complete when the peer reads it.
  ip = view.ip.header;
  well_formed = is_well_formed(view, &placement);
  // These are copied after the CRC, by when the decoder's stores have reached the cache.
  static_cast<RoceHeaders&>(packet) = view.headers;
  packet.payload.clear();
  packet.lent = view.payload;
}

QpHandle RocePeer::handle_for(std::uint32_t number) {
  return {.number = number, .address = std::uint64_t{number} << 32, .r_key = number << 8 | 0x5a};
}

QpHandle RocePeer::create(std::uint32_t number, const QpShape& shape) {
  auto& pair = pairs_.try_emplace(number, RateControl(line_rate_, congestion_)).first->second;
  pair.state = {.handle = handle_for(number),
                .remote_write = shape.remote_write,
                .memory = memory_pattern(shape.seed, shape.memory),
                .events = &events_,
                .on_post = [this, number, &pair] { activate(number, pair); },
                .placement = &placement,
                .lends_payloads = lends_payloads};
  activate(number, pair);
  return pair.state.handle;
}

void RocePeer::connect(std::uint32_t qp, std::uint32_t remote_qp, RocePath path,
                       const QpSettings& settings) {
  auto& pair = pairs_.at(qp);
  path.ip.dscp = static_cast<std::uint8_t>(settings.traffic_class >> 2);
  path.ip.ecn = congestion_.enabled ? Ecn::ect0 : Ecn::not_ect;
  path.ip.hop_limit = static_cast<std::uint8_t>(settings.hop_limit);
  pair.path = path;
  pair.remote_qp = remote_qp;
  pair.state.settings = settings;
  activate(qp, pair);
}

void RocePeer::destroy(std::uint32_t qp) {
  if (find(qp) == nullptr) return;
  active_.erase(qp);
  pairs_.erase(qp);
}

void RocePeer::activate(std::uint32_t number, QueuePair& pair) {
  if (!pair.idle_until) return;
  idle_timers_.erase({*pair.idle_until, number});
  pair.idle_until.reset();
  active_.emplace(number, &pair);
}

RocePeer::QueuePair* RocePeer::find(std::uint32_t qp) {
  const auto found = pairs_.find(qp);
  if (found == pairs_.end()) return nullptr;
  activate(qp, found->second);
  return &found->second;
}

void RocePeer::post(const Work& work) {
  auto& pair = pairs_.at(work.qp);
  if (work.offset + std::uint64_t{work.size} * work.count > pair.state.memory.size() ||
      (is_atomic(work.verb) && work.size != sizeof(std::uint64_t))) {
    throw std::out_of_range("the work does not fit the queue pair's memory");
  }
  for (std::uint32_t i = 0; i < work.count; ++i) {
    if (work.verb == Verb::receive) {
      pair.responder.post(work.nth(i));
    } else {
      pair.requester.post(work.nth(i));
    }
  }
}

[[gnu::flatten]] void RocePeer::receive(const RoceArrival& arrival, Time now) {
  const auto& packet = arrival.packet;
  auto* pair = find(packet.bth.destination_qp);
  if (pair == nullptr || !pair->path || !arrival.well_formed || packet.bth.version != 0 ||
      (packet.bth.p_key & default_partition) != default_partition ||
      arrival.ip.source != pair->path->ip.destination) {
    return;
  }
  if (packet.bth.opcode == Opcode::cnp && congestion_.enabled) {
    ++events_.cnps_received;
    pair->rate.take_cnp(now);
  }
  if (service_of(packet.bth.opcode) != Service::rc) return;
  // IBTA CA17-44: a CE mark draws a CNP.
  if (arrival.ip.ecn == Ecn::ce && congestion_.enabled && now >= pair->next_cnp) {
    pair->cnp_due = true;
    pair->next_cnp = now + congestion_.cnp_gap;
  }
  if (packet.kind().is_response()) {
    pair->requester.receive(packet, now);
  } else {
    pair->responder.receive(packet);
  }
}

void RocePeer::next_of(QueuePair& pair, Time now, RocePacket& packet) {
  if (pair.cnp_due) {
    pair.cnp_due = false;
    ++events_.cnps_sent;
    packet = cnp_packet();
    return;
  }
  if (pair.responder.has_response()) {
    packet = pair.responder.next();
  } else {
    pair.requester.next(now, packet);
  }
  packet.bth.mig_req = true;
  pair.rate.sent(packet.body().size() + header_allowance, now);
}

std::optional<RoceDeparture> RocePeer::next(Time now) {
  std::optional<RoceDeparture> departure(std::in_place);
  if (!next(now, *departure)) departure.reset();
  return departure;
}

bool RocePeer::next(Time now, RoceDeparture& departure) {
  last_asked_ = now;
  while (!idle_timers_.empty() && idle_timers_.begin()->first <= now) {
    const auto number = idle_timers_.begin()->second;
    activate(number, pairs_.at(number));
  }
  for (auto turn = active_.upper_bound(last_served_); !active_.empty();
       turn = active_.erase(turn)) {
    if (turn == active_.end()) turn = active_.begin();
    const auto number = turn->first;
    auto& pair = *turn->second;
    if (pair.path) pair.requester.expire(now);
    if (pair.path && has_packet(pair, now)) {
      departure.qp = last_served_ = number;
      departure.path = *pair.path;
      next_of(pair, now, departure.packet);
      departure.packet.bth.destination_qp = pair.remote_qp;
      return true;
    }
    pair.idle_until = due_of(pair);
    if (pair.idle_until != never) idle_timers_.emplace(*pair.idle_until, number);
  }
  return false;
}

Time RocePeer::next_due() const {
  auto due = idle_timers_.empty() ? never : idle_timers_.begin()->first;
  auto turn = active_.upper_bound(last_served_);
  // One time that is already past serves as well as the earliest.
  for (std::size_t i = 0; i < active_.size() && due > last_asked_; ++i, ++turn) {
    if (turn == active_.end()) turn = active_.begin();
    due = std::min(due, due_of(*turn->second));
  }
  return due;
}

}  // namespace wireproof
