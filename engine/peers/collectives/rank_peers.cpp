#include "engine/peers/collectives/rank_peers.h"

#include "generators/mrc/mrc_peer.h"
#include "generators/mrc/profiles.h"
#include "generators/portals/portals_conversation.h"
#include "generators/roce/roce_peer.h"
#include "harness/wire/roce/hollow.h"

namespace wireproof {
namespace {

constexpr std::size_t rank_entropy_values = 256;

/// The least exponent whose timeout is at least this long.
std::uint32_t exponent_for(std::int64_t nanoseconds, Duration (*timeout)(unsigned)) {
  std::uint32_t exponent = 1;
  while (timeout(exponent).count() < nanoseconds) ++exponent;
  return exponent;
}

class RoceRankPeer final : public RankPeer {
 public:
  RoceRankPeer(const JobSpec& spec, const OldPortGroup& ports) : spec_(spec), ports_(ports) {}

  QpHandle connect(const Route& route) override {
    peer_.create(route.qp, {.memory = route.memory});
    peer_.connect(route.qp, route.remote_qp, {ports_.link(0), route.ip, route.source_port},
                  {.pmtu = spec_.hollow ? 4 : spec_.pmtu,
                   .timeout = exponent_for(spec_.timeout, transport_timeout),
                   .retry_count = UINT32_MAX,
                   .traffic_class = spec_.dscp * 4U});
    return RocePeer::handle_for(route.remote_qp);
  }

  void post(const Work& work) override { peer_.post(work); }
  std::vector<Completion> poll(std::uint32_t qp) override {
    return std::exchange(peer_.find(qp)->state.completions, {});
  }
  MutableBytes memory_of(std::uint32_t qp) override { return peer_.find(qp)->state.memory; }
  Time timer() const override { return peer_.next_due(); }

  void take(std::size_t /*plane*/, const RxFrame& frame) override {
    auto bytes = frame.bytes;
    if (spec_.hollow && full_frame_size(bytes) != bytes.size()) {
      filled_.assign(bytes.begin(), bytes.end());
      set_left_out(MutableBytes(filled_).subspan(untagged_header_size), 0);
      bytes = filled_;
    }
    if (const auto view = decode_roce_frame(bytes)) peer_.receive(RoceArrival(*view), frame.time);
  }

  std::optional<Outgoing> next(unsigned ready, Time now) override {
    const auto departure = (ready & 1) != 0 ? peer_.next(now) : std::nullopt;
    if (!departure) return std::nullopt;
    Outgoing outgoing{0, encode_roce_frame(departure->path, departure->packet)};
    if (!spec_.hollow || departure->packet.payload.empty()) return outgoing;
    outgoing.left_out = spec_.pmtu - 4;
    set_left_out(MutableBytes(outgoing.frame).subspan(untagged_header_size), outgoing.left_out);
    return outgoing;
  }

 private:
  const JobSpec& spec_;
  const OldPortGroup& ports_;
  RocePeer peer_{BitRate{1e12}, CongestionSettings()};
  Buffer filled_;
};

class MrcRankPeer final : public RankPeer {
 public:
  MrcRankPeer(const JobSpec& spec, const OldPortGroup& ports)
      : spec_(spec),
        ports_(ports),
        peer_({.planes = ports.size(),
               .data_dscp = spec.dscp,
               .retransmit_dscp = spec.dscp,
               .sack_threshold = std::max(spec.window / 64, 2 * spec.pmtu),
               .base_rtt = Duration(spec.base_rtt),
               .max_window = static_cast<double>(spec.window),
               .lends_payloads = true}) {}

  QpHandle connect(const Route& route) override {
    peer_.create(route.qp, {.memory = route.memory});
    peer_.connect(route.qp,
                  {route.ip, route.remote_qp,
                   dealt(hashed_entropies(rank_entropy_values), ports_.size()), route.source_port},
                  {.pmtu = spec_.pmtu,
                   .timeout = exponent_for(spec_.timeout, mrc_timeout),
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
  Time timer() const override { return peer_.timer(); }

  void take(std::size_t plane, const RxFrame& frame) override {
    if (const auto view = decode_mrc_frame(frame.bytes))
      peer_.receive(view->lend(plane), frame.time);
  }

  std::optional<Outgoing> next(unsigned ready, Time now) override {
    const auto departure = peer_.next(ready, now);
    if (!departure) return std::nullopt;
    return Outgoing{departure->packet.plane,
                    encode_mrc_frame(ports_.link(departure->packet.plane), departure->packet)};
  }

 private:
  const JobSpec& spec_;
  const OldPortGroup& ports_;
  MrcPeer peer_;
};

/// A write is a put that wants an ack, to an entry that spans the queue pair's memory.
class PortalsRankPeer final : public RankPeer {
 public:
  PortalsRankPeer(const JobSpec& spec, const OldPortGroup& ports)
      : ports_(ports),
        dscp_(spec.dscp),
        mtu_(spec.pmtu + portals_mtu_margin),
        port_(static_cast<std::uint16_t>(portals_base_port + 1 + spec.serial % 4095)) {}

  QpHandle connect(const Route& route) override {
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
    ends_.at(work.qp).conversation.request(
        {.table = 5, .offset = work.remote_address, .length = work.size, .ack = PtlAck::full},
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

  Time timer() const override {
    auto time = never;
    for (const auto& entry : ends_) time = std::min(time, entry.second.conversation.link.timer());
    return time;
  }

  void take(std::size_t /*plane*/, const RxFrame& frame) override {
    const auto packet = decode_checked_udp(frame.bytes);
    if (!packet || packet->second.header.destination_port != port_ ||
        !by_address_.contains(packet->first.source))
      return;
    by_address_[packet->first.source]->conversation.receive(packet->second.payload, frame.time);
  }

  std::optional<Outgoing> next(unsigned ready, Time now) override {
    auto turn = ends_.upper_bound(last_served_);
    for (std::size_t i = 0; i < ends_.size() && (ready & 1) != 0; ++i, ++turn) {
      if (turn == ends_.end()) turn = ends_.begin();
      const auto payload = turn->second.conversation.link.next(now);
      if (!payload) continue;
      last_served_ = turn->first;
      return Outgoing{
          0, encode_ethernet(ports_.link(0), EtherType::ipv4,
                             encode_udp_packet(turn->second.ip, {port_, port_}, *payload))};
    }
    return std::nullopt;
  }

 private:
  struct End {
    End(const IpHeader& route, std::size_t mtu) : ip(route), conversation(target, {0, mtu}) {}

    IpHeader ip;
    PortalsTarget target;
    PortalsConversation conversation;
  };

  const OldPortGroup& ports_;
  std::uint8_t dscp_;
  std::size_t mtu_;
  std::uint16_t port_;
  std::map<std::uint32_t, End> ends_;
  std::map<IpAddress, End*> by_address_;
  std::uint32_t last_served_ = 0;
};

}  // namespace

std::unique_ptr<RankPeer> make_rank_peer(const JobSpec& spec, const OldPortGroup& ports) {
  if (spec.protocol == RankProtocol::roce) return std::make_unique<RoceRankPeer>(spec, ports);
  if (spec.protocol == RankProtocol::mrc) return std::make_unique<MrcRankPeer>(spec, ports);
  return std::make_unique<PortalsRankPeer>(spec, ports);
}

}  // namespace wireproof
