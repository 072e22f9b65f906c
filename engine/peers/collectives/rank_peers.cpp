#include "engine/peers/collectives/rank_peers.h"

#include <utility>

#include "engine/peers/round_robin.h"
#include "generators/mrc/mrc_peer.h"
#include "generators/mrc/profiles.h"
#include "generators/portals/portals_conversation.h"
#include "generators/roce/roce_peer.h"
#include "harness/wire/mrc/mrc_decoder.h"
#include "harness/wire/roce/hollow.h"
#include "harness/wire/roce/roce_decoder.h"

namespace wireproof {
namespace {

constexpr std::size_t entropy_values = 256;
/// A hollow packet carries one element in the place of its payload.
constexpr std::uint32_t hollow_payload_size = sizeof(std::uint32_t);
/// An MRC responder sends about this many SACKs for each window.
constexpr std::uint32_t sacks_per_window = 64;
/// A rank of a ring has two queue pairs, and remembers the shapes of the packets to both.
constexpr std::size_t queue_pairs_with_shapes = 2;
constexpr std::uint8_t portal_table_index = 5;
/// Jobs take turns with this many UDP ports, so that none meets another's stragglers.
constexpr std::uint32_t portals_udp_ports = 4095;

class RoceRankPeer final : public RankPeer {
 public:
  RoceRankPeer(const JobSpec& spec, const PortGroup& ports)
      : spec_(spec), ports_(ports), peer_(ports.line_rate(0), spec.dcqcn) {
    peer_.lends_payloads = true;
  }

  QpHandle connect(const RankRoute& route) override {
    peer_.create(route.qp, {.memory = route.memory});
    peer_.connect(route.qp, route.remote_qp,
                  {.link = ports_.link_to(0, route.ip.destination),
                   .ip = route.ip,
                   .source_port = route.source_port},
                  {.pmtu = spec_.hollow ? hollow_payload_size : spec_.pmtu,
                   .timeout = timeout_exponent(Duration(spec_.timeout_ns), transport_timeout),
                   .retry_count = UINT32_MAX,
                   .traffic_class = spec_.dscp * 4U});
    return RocePeer::handle_for(route.remote_qp);
  }

  void post(const Work& work) override { peer_.post(work); }
  std::vector<Completion> poll(std::uint32_t qp) override {
    return std::exchange(peer_.find(qp)->state.completions, {});
  }
  MutableBytes memory_of(std::uint32_t qp) override { return peer_.find(qp)->state.memory; }
  Time next_timer() const override { return peer_.next_due(); }

  void receive(std::size_t /*plane*/, const RxFrame& frame) override {
    auto bytes = frame.bytes;
    if (spec_.hollow && full_frame_size(bytes) != bytes.size()) {
      peer_.placement.finish();
      filled_.assign(bytes.begin(), bytes.end());
      set_left_out(MutableBytes(filled_).subspan(untagged_header_size), 0);
      bytes = filled_;
    }
    const auto content = content_of(bytes);
    auto& decoder = decoders_.slot_for(content.type, content.payload);
    if (decoder.decode(content.type, content.payload) == RoceDecoder::Outcome::not_roce) return;
    arrival_.lend(decoder.view(), peer_.placement);
    peer_.receive(arrival_, frame.time);
  }
  void end_burst() override { peer_.placement.finish(); }

  bool next_frame(PlaneMask /*ready*/, Time now, Outgoing& outgoing) override {
    if (!peer_.next(now, departure_)) return false;
    departure_.gather(outgoing.frame);
    resent_ = peer_.events().resent;
    if (!spec_.hollow || departure_.packet.body().empty()) return true;
    outgoing.left_out = spec_.pmtu - hollow_payload_size;
    auto frame = outgoing.frame.whole();
    set_left_out(MutableBytes(frame).subspan(untagged_header_size), outgoing.left_out);
    outgoing.frame.hold(std::move(frame));
    return true;
  }

 private:
  const JobSpec& spec_;
  const PortGroup& ports_;
  RocePeer peer_;
  ShapeSlots<RoceDecoder> decoders_{queue_pairs_with_shapes};
  RoceArrival arrival_;
  RoceDeparture departure_;
  Buffer filled_;
};

class MrcRankPeer final : public RankPeer {
 public:
  MrcRankPeer(const JobSpec& spec, const PortGroup& ports)
      : spec_(spec),
        ports_(ports),
        peer_({.planes = ports.size(),
               .data_dscp = spec.dscp,
               .retransmit_dscp = spec.dscp,
               .sack_threshold = std::max(spec.window / sacks_per_window, 2 * spec.pmtu),
               .base_rtt = Duration(spec.base_rtt_ns),
               .max_window = static_cast<double>(spec.window),
               .lends_payloads = true}) {}

  QpHandle connect(const RankRoute& route) override {
    peer_.create(route.qp, {.memory = route.memory});
    peer_.connect(route.qp,
                  {.ip = route.ip,
                   .remote_qp = route.remote_qp,
                   .entropies = dealt(hashed_entropies(entropy_values), ports_.size()),
                   .seed = route.source_port},
                  {.pmtu = spec_.pmtu,
                   .timeout = timeout_exponent(Duration(spec_.timeout_ns), mrc_timeout),
                   .linear_retries = 7,
                   .exponential_retries = endless_retries,
                   .mpr = 32,
                   .peer_mpr = 32,
                   .immediates = 16,
                   .peer_immediates = 16});
    return RocePeer::handle_for(route.remote_qp);
  }

  void post(const Work& work) override { peer_.post(work); }
  std::vector<Completion> poll(std::uint32_t qp) override {
    return std::exchange(peer_.find(qp)->state.completions, {});
  }
  MutableBytes memory_of(std::uint32_t qp) override { return peer_.find(qp)->state.memory; }
  Time next_timer() const override { return peer_.timer(); }

  void receive(std::size_t plane, const RxFrame& frame) override {
    const auto content = content_of(frame.bytes);
    const auto* view = decoder_.decode(content.type, content.payload);
    if (view == nullptr) return;
    view->lend(arrival_, plane, &peer_.placement);
    peer_.receive(arrival_, frame.time);
  }
  void end_burst() override { peer_.placement.finish(); }

  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override {
    if (!peer_.next(ready, now, departure_)) return false;
    const auto& packet = departure_.packet;
    if (packet.is_data() && packet.retransmit) ++resent_;
    outgoing.plane = packet.plane;
    const auto& link = ports_.link_to(packet.plane, packet.outer().destination);
    gather_mrc_frame(link, packet, outgoing.frame);
    return true;
  }

 private:
  const JobSpec& spec_;
  const PortGroup& ports_;
  MrcPeer peer_;
  MrcDecoder decoder_{roce_port, queue_pairs_with_shapes};
  MrcDatagram arrival_;
  MrcDeparture departure_;
};

/// A write is a put that wants an ack, to an entry that spans the queue pair's memory.
class PortalsRankPeer final : public RankPeer {
 public:
  PortalsRankPeer(const JobSpec& spec, const PortGroup& ports)
      : ports_(ports),
        dscp_(spec.dscp),
        mtu_(spec.pmtu + portals_mtu_margin),
        port_(static_cast<std::uint16_t>(portals_base_port + 1 + spec.serial % portals_udp_ports)) {
  }

  QpHandle connect(const RankRoute& route) override {
    auto& end = ends_.try_emplace(route.qp, route.ip, mtu_).first->second;
    end.ip.dscp = dscp_;
    end.target.memory.resize(route.memory);
    end.target.append({.length = route.memory, .options = PtlLine::op_put});
    end.target.events.clear();
    by_address_[route.ip.destination] = &end;
    return {};
  }

  void post(const Work& work) override {
    if (work.verb == Verb::receive) return;
    ends_.at(work.qp).conversation.request({.table = portal_table_index,
                                            .offset = work.remote_address,
                                            .length = work.size,
                                            .ack = PtlAck::full},
                                           memory_of(work.qp).subspan(work.offset, work.size));
  }

  std::vector<Completion> poll(std::uint32_t qp) override {
    auto& end = ends_.at(qp);
    std::vector<Completion> done(std::exchange(end.conversation.answers, {}).size());
    for (const auto& event : std::exchange(end.target.events, {}))
      done.push_back({.receive = true, .size = static_cast<std::uint32_t>(event.moved)});
    return done;
  }

  MutableBytes memory_of(std::uint32_t qp) override { return ends_.at(qp).target.memory; }

  Time next_timer() const override {
    auto time = never;
    for (const auto& entry : ends_) time = std::min(time, entry.second.conversation.link.timer());
    return time;
  }

  void receive(std::size_t /*plane*/, const RxFrame& frame) override {
    const auto packet = decode_checked_udp(frame.bytes);
    if (!packet || packet->second.header.destination_port != port_ ||
        !by_address_.contains(packet->first.source))
      return;
    by_address_[packet->first.source]->conversation.receive(packet->second.payload, frame.time);
  }

  bool next_frame(PlaneMask /*ready*/, Time now, Outgoing& outgoing) override {
    bool has_frame = false;
    find_in_turn(ends_, last_served_, [&](std::uint32_t /*qp*/, End& end) {
      auto& link = end.conversation.link;
      const auto resent_before = link.resent();
      const auto payload = link.next(now);
      resent_ += link.resent() - resent_before;
      if (!payload) return false;
      const UdpHeader udp{.source_port = port_, .destination_port = port_};
      const auto packet = encode_udp_packet(end.ip, udp, *payload);
      outgoing.frame.hold(
          encode_ethernet(ports_.link_to(0, end.ip.destination), EtherType::ipv4, packet));
      has_frame = true;
      return true;
    });
    return has_frame;
  }

 private:
  struct End {
    End(const IpHeader& route, std::size_t mtu)
        : ip(route), conversation(target, PortalsLink(0, mtu)) {}

    IpHeader ip;
    PortalsTarget target;
    PortalsConversation conversation;
  };

  const PortGroup& ports_;
  std::uint8_t dscp_;
  std::size_t mtu_;
  std::uint16_t port_;
  std::map<std::uint32_t, End> ends_;
  std::map<IpAddress, End*> by_address_;
  std::uint32_t last_served_ = 0;
};

}  // namespace

std::unique_ptr<RankPeer> make_rank_peer(const JobSpec& spec, const PortGroup& ports) {
  if (spec.protocol == RankProtocol::roce) return std::make_unique<RoceRankPeer>(spec, ports);
  if (spec.protocol == RankProtocol::mrc) return std::make_unique<MrcRankPeer>(spec, ports);
  return std::make_unique<PortalsRankPeer>(spec, ports);
}

}  // namespace wireproof
