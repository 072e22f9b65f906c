#include "generators/mrc/mrc_peer.h"

#include "generators/roce/roce_peer.h"

namespace wireproof {
namespace {

/// Endpoint operations are not resent, so a change of ports is told several times.
constexpr int announcements = 3;
constexpr int round_trips_between_announcements = 4;
/// The default partition has all these bits of its P_Key set.
constexpr std::uint16_t default_partition = 0x7fff;

}  // namespace

QpHandle MrcPeer::create(std::uint32_t number, const QpShape& shape) {
  auto& state = pairs_[number].state;
  state = {.profile = &profile,
           .handle = RocePeer::handle_for(number),
           .remote_write = shape.remote_write,
           .memory = memory_pattern(shape.seed, shape.memory),
           .placement = &placement};
  return state.handle;
}

MrcPeer::QueuePair& MrcPeer::connect(std::uint32_t qp, MrcRoute route,
                                     const MrcSettings& settings) {
  auto& pair = pairs_.at(qp);
  pair.state.route = std::move(route);
  pair.state.settings = settings;
  pair.requester.emplace(pair.state).paths().set_reachable(up_);
  pair.responder.emplace(pair.state, control_);
  return pair;
}

MrcPeer::QueuePair* MrcPeer::find(std::uint32_t qp) {
  const auto found = pairs_.find(qp);
  return found == pairs_.end() ? nullptr : &found->second;
}

void MrcPeer::post(const Work& work) {
  auto& pair = pairs_.at(work.qp);
  const bool is_known =
      work.verb == Verb::write || work.verb == Verb::write_immediate || work.verb == Verb::receive;
  if (!is_known || !pair.requester ||
      work.offset + std::uint64_t{work.size} * work.count > pair.state.memory.size()) {
    throw std::out_of_range("the work does not fit the queue pair");
  }
  for (std::uint32_t i = 0; i < work.count; ++i) {
    if (work.verb == Verb::receive) {
      pair.responder->post_receive();
    } else {
      pair.requester->post(work.nth(i));
    }
  }
}

/// MRC 1.0 §7.4.7, §7.4.8: an EV probe or a port status update is answered to queue pair 2.
void MrcPeer::take_endpoint_request(const MrcDatagram& request) {
  MrcState sender{.profile = &profile,
                  .handle = {.number = request.qp},
                  .route = {{request.ip.destination, request.ip.source}}};
  const auto planes = request.port_mask >> (profile.readings.other(Disputed::port_bits) ? 1 : 0);
  for (auto& [number, pair] : pairs_) {
    if (!pair.requester || pair.state.route.ip.destination != request.ip.source) continue;
    sender.route = pair.state.route;
    if (request.op != EndpointOp::port_status) continue;
    pair.peer_planes = planes;
    pair.requester->paths().set_reachable(up_ & planes);
  }
  sender.route.remote_qp = endpoint_qp;
  auto& response = control_.add(sender, MrcOpcode::endpoint_response, sender.way_back(request));
  response.psn = request.psn;
  response.timestamp = request.timestamp;
  response.op = request.op;
}

void MrcPeer::receive(const MrcDatagram& packet, Time now) {
  if (packet.port != profile.port || packet.version != 0 ||
      (packet.tunnel && packet.tunnel->segments_left() != 0))
    return;
  const auto dscp = packet.outer().dscp;
  const bool is_trimmed =
      packet.is_data() && (dscp == profile.trimmed_dscp || dscp == profile.last_hop_dscp);
  if (!packet.intact && !is_trimmed) return;
  if (packet.is(MrcOpcode::endpoint_request)) take_endpoint_request(packet);
  if (packet.is(MrcOpcode::endpoint_request) || packet.is(MrcOpcode::endpoint_response)) return;
  auto* pair = find(packet.qp);
  if (pair == nullptr || !pair->requester || packet.ip.source != pair->state.route.ip.destination)
    return;
  if (packet.is_feedback()) {
    pair->requester->receive(packet, now);
    return;
  }
  if ((packet.p_key & default_partition) != default_partition && !packet.has_reliability_header())
    return;
  if (is_trimmed) {
    pair->responder->receive_trimmed(packet, dscp != profile.trimmed_dscp);
  } else {
    pair->responder->receive(packet);
  }
  if (pair->state.failed) pair->requester->fail(Status::flushed);
}

void MrcPeer::set_ports(unsigned up, Time now) {
  up_ = up;
  for (std::size_t plane = 0; plane < profile.planes; ++plane) {
    if ((up >> plane & 1) == 0) control_.clear(plane);
  }
  for (auto& [number, pair] : pairs_) {
    if (pair.requester) pair.requester->paths().set_reachable(up & pair.peer_planes);
  }
  announcements_left_ = announcements;
  next_announcement_ = now;
}

void MrcPeer::announce_ports() {
  const auto mask = (up_ & ((1U << profile.planes) - 1))
                    << (profile.readings.other(Disputed::port_bits) ? 1 : 0);
  for (auto& [number, pair] : pairs_) {
    const auto& paths = pair.state.route.entropies;
    for (std::size_t plane = 0; plane < profile.planes; ++plane) {
      const auto path = std::ranges::find(paths, plane, &Entropy::plane);
      if (path == paths.end() || (up_ >> plane & 1) == 0) continue;
      auto& status = control_.add(pair.state, MrcOpcode::endpoint_request, *path);
      status.qp = endpoint_qp;
      status.psn = Psn(++request_id_);
      status.port_mask = mask;
    }
  }
}

std::optional<MrcDeparture> MrcPeer::next(unsigned ready, Time now) {
  std::optional<MrcDeparture> departure(std::in_place);
  if (!next(ready, now, *departure)) departure.reset();
  return departure;
}

bool MrcPeer::next(unsigned ready, Time now, MrcDeparture& departure) {
  if (now >= next_announcement_) {
    announce_ports();
    --announcements_left_;
    next_announcement_ = announcements_left_ > 0
                             ? now + round_trips_between_announcements * profile.base_rtt
                             : never;
  }
  ready &= up_;
  if (control_.take(ready, departure)) return true;
  auto turn = pairs_.upper_bound(last_served_);
  for (std::size_t i = 0; i < pairs_.size(); ++i, ++turn) {
    if (turn == pairs_.end()) turn = pairs_.begin();
    auto& requester = turn->second.requester;
    if (!requester || !requester->next(ready, now, departure.packet)) continue;
    last_served_ = turn->first;
    departure.qp = last_served_;
    return true;
  }
  return false;
}

Time MrcPeer::timer() const {
  auto due = next_announcement_;
  for (const auto& [number, pair] : pairs_)
    due = std::min(due, pair.requester ? pair.requester->timer() : never);
  return due;
}

}  // namespace wireproof
