#include "engine/peers/planes/roce_traffic.h"

#include <utility>

#include "harness/wire/mrc/mrc.h"

namespace wireproof {
namespace {

constexpr HostIndex sending_host = 0;
constexpr HostIndex receiving_host = 1;
constexpr std::size_t queue_pairs_per_plane = 16;
constexpr std::uint32_t first_qp = 0x100;
constexpr std::uint32_t packets_per_message = 8;
constexpr int messages_under_way = 2;
constexpr std::size_t ipv6_header_size = 40;
constexpr std::size_t mean_overhead =
    ipv6_header_size + udp_header_size + bth_size + icrc_size + reth_size / packets_per_message;
/// The pool paces the ports, so the peers' own rate control must never hold a packet back.
constexpr BitRate unlimited_rate{1e12};

}  // namespace

/// The RoCE peers of one host, of which there is one for each plane.
class RoceTraffic::RoceEndpoint final : public Endpoint {
 public:
  RoceEndpoint(RoceTraffic& traffic, HostIndex host) : traffic_(traffic), host_(host) {
    while (peers.size() < traffic.plane_count())
      peers.emplace_back(unlimited_rate, CongestionSettings()).lends_payloads = true;
  }

  std::deque<RocePeer> peers;

  void receive(std::size_t plane, const RxFrame& frame) override {
    const auto view = decode_roce_frame(frame.bytes);
    auto* connection = view ? traffic_.connection_of(view->headers.bth.destination_qp) : nullptr;
    if (connection == nullptr) return;
    ++traffic_.attempt_.totals.frames;
    RoceArrival arrival;
    arrival.lend(*view, peers[plane].placement);
    peers[plane].receive(arrival, frame.time);
    if (host_ == receiving_host && arrival.well_formed)
      traffic_.log_arrived(*connection, arrival.packet.psn(), view->payload_size);
  }
  void end_burst() override {
    for (auto& peer : peers) peer.placement.finish();
  }

  void advance(Time now) override {
    next_service_ = now + service_period;
    if (host_ == sending_host) traffic_.replace_completed();
    traffic_.sample_goodput(now);
  }

  bool next_frame(PlaneMask ready, Time now, Outgoing& outgoing) override {
    for (std::size_t plane = 0; plane < peers.size(); ++plane) {
      if (!has_plane(ready, plane)) continue;
      const auto departure = peers[plane].next(now);
      if (!departure) continue;
      if (host_ == sending_host)
        traffic_.log_sent(*traffic_.connection_of(departure->qp), departure->packet.psn(), now);
      outgoing.plane = plane;
      departure->gather(outgoing.frame);
      return true;
    }
    return false;
  }

  Time next_timer() const override { return next_service_; }

 private:
  RoceTraffic& traffic_;
  HostIndex host_;
  Time next_service_;
};

RoceTraffic::RoceTraffic(Attempt& attempt, const PlaneSettings& settings, const Pairing& pairing)
    : BulkTraffic(attempt, settings, {pairing}, mean_overhead) {
  for (const auto host : {sending_host, receiving_host}) {
    endpoints_.push_back(std::make_unique<RoceEndpoint>(*this, host));
    pool_.attach(host, *endpoints_.back());
  }
  for (std::size_t plane = 0; plane < plane_count(); ++plane) {
    for (std::size_t i = 0; i < queue_pairs_per_plane; ++i) connect(plane);
  }
  pool_.start();
}

RoceTraffic::~RoceTraffic() = default;

void RoceTraffic::connect(std::size_t plane) {
  const auto qp = static_cast<std::uint32_t>(first_qp + connections_.size());
  // The timeout is MRC's, unless a queue pair waits longer than half of that for its turn.
  const auto turn = from_seconds(packet_interval() * queue_pairs_per_plane);
  const auto timeout = std::max(mrc_timeout(settings_.timeout_exponent), 2 * turn);
  const QpSettings qp_settings{.pmtu = pmtu_,
                               .timeout = timeout_exponent(timeout, transport_timeout),
                               .retry_count = UINT32_MAX,
                               .traffic_class = settings_.data_dscp * 4U};
  const auto source_port = static_cast<std::uint16_t>(first_dynamic_port | attempt_.random());
  const auto connect_end = [&](HostIndex host, HostIndex remote) {
    auto& peer = endpoints_[host]->peers[plane];
    const RocePath path{.link = pool_.ports(host).link(plane),
                        .ip = {.source = address(host), .destination = address(remote)},
                        .source_port = source_port};
    peer.create(qp, {.memory = packets_per_message * pmtu_});
    peer.connect(qp, qp, path, qp_settings);
    return peer.find(qp);
  };
  connections_.push_back({.sender = connect_end(sending_host, receiving_host),
                          .receiver = connect_end(receiving_host, sending_host)});
  for (int i = 0; i < messages_under_way; ++i) post(connections_.back());
}

void RoceTraffic::post(const Connection& connection) const {
  const auto& target = connection.receiver->state.handle;
  connection.sender->requester.post({.size = packets_per_message * pmtu_,
                                     .remote_address = target.address,
                                     .r_key = target.r_key});
}

void RoceTraffic::replace_completed() {
  for (const auto& connection : connections_) {
    for (const auto& done : std::exchange(connection.sender->state.completions, {})) {
      if (done.status == Status::success) post(connection);
    }
  }
}

void RoceTraffic::log_sent(Connection& connection, Psn psn, Time now) {
  if (psn - connection.expected >= 0) {
    const auto first_sent = connection.first_sent.try_emplace(psn.value(), now).first->second;
    longest_recovery_ = std::max(longest_recovery_, now - first_sent);
  }
  if (psn - connection.first_unsent < 0) {
    ++resent_;
  } else {
    connection.first_unsent = psn + 1;
  }
}

void RoceTraffic::log_arrived(Connection& connection, Psn psn, std::size_t payload_size) {
  if (psn != connection.expected) return;
  placed_bytes_ += payload_size;
  connection.first_sent.erase(psn.value());
  connection.expected = psn + 1;
}

RoceTraffic::Connection* RoceTraffic::connection_of(std::uint32_t qp) {
  return qp - first_qp < connections_.size() ? &connections_[qp - first_qp] : nullptr;
}

}  // namespace wireproof
