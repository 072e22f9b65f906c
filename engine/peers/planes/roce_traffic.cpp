#include "engine/peers/planes/roce_traffic.h"

#include <utility>

namespace wireproof {
namespace {

constexpr std::size_t pairs_per_plane = 16;
constexpr std::uint32_t first_rc_qp = 0x100;
constexpr std::uint32_t rc_message_packets = 8;
constexpr std::size_t roce_overhead = 40 + udp_header_size + bth_size + icrc_size;

}  // namespace

RoceTraffic::RoceTraffic(CaseContext& context, const PlaneSettings& settings,
                         const Pairing& pairing)
    : PlaneTraffic(context, settings, {pairing}, roce_overhead + reth_size / rc_message_packets) {
  for (std::size_t plane = 0; plane < plane_count(); ++plane) {
    for (auto& peers : peers_) peers.emplace_back(BitRate{1e12}, CongestionSettings());
    for (std::size_t i = 0; i < pairs_per_plane; ++i) connect(plane);
  }
}

void RoceTraffic::connect(std::size_t plane) {
  const auto number = static_cast<std::uint32_t>(first_rc_qp + connections_.size());
  // RC's unit of time is four times MRC's. A queue pair waits for its turn among the others too.
  const auto turn = from_seconds(8.0 * pmtu_ * pairs_per_plane / hosts_[0].ports.bps(plane));
  QpSettings given{.pmtu = pmtu_,
                   .timeout = std::max(settings_.timeout, 3U) - 2,
                   .retry_count = UINT32_MAX,
                   .traffic_class = settings_.data_dscp * 4U};
  while (transport_timeout(given.timeout) < 2 * turn) ++given.timeout;
  const auto source_port = static_cast<std::uint16_t>(0xc000 | context_.random());
  for (std::size_t host = 0; host < 2; ++host) {
    auto& peer = peers_[host][plane];
    peer.create(number, {.memory = rc_message_packets * pmtu_});
    peer.connect(number, number,
                 {hosts_[host].ports.link(plane), {address(host), address(1 - host)}, source_port},
                 given);
  }
  const auto& connection = connections_.emplace_back(
      Connection{peers_[0][plane].find(number), peers_[1][plane].find(number)});
  post(connection);
  post(connection);
}

void RoceTraffic::post(const Connection& connection) const {
  const auto& target = connection.receiver->state.handle;
  connection.sender->requester.post({.size = rc_message_packets * pmtu_,
                                     .remote_address = target.address,
                                     .r_key = target.r_key});
}

RoceTraffic::Connection* RoceTraffic::connection_of(std::uint32_t qp) {
  return qp - first_rc_qp < connections_.size() ? &connections_[qp - first_rc_qp] : nullptr;
}

void RoceTraffic::tend(Time /*now*/) {
  for (const auto& connection : connections_) {
    for (const auto& done : std::exchange(connection.sender->state.completions, {})) {
      if (done.status == Status::success) post(connection);
    }
  }
}

void RoceTraffic::take(std::size_t host, std::size_t plane, const RxFrame& frame) {
  const auto view = decode_roce_frame(frame.bytes);
  auto* connection = view ? connection_of(view->headers.bth.destination_qp) : nullptr;
  if (connection == nullptr) return;
  ++context_.totals.frames;
  const RoceArrival arrival(*view);
  peers_[host][plane].receive(arrival, frame.time);
  if (host == 0 || !arrival.well_formed || arrival.packet.psn() != connection->expected) return;
  placed_ += view->payload_size;
  connection->first_sent.erase(
      std::exchange(connection->expected, connection->expected + 1).value());
}

std::optional<PlaneTraffic::Outgoing> RoceTraffic::next(std::size_t host, unsigned ready,
                                                        Time now) {
  for (std::size_t plane = 0; plane < plane_count(); ++plane) {
    const auto departure = (ready >> plane & 1) != 0 ? peers_[host][plane].next(now) : std::nullopt;
    if (!departure) continue;
    auto& connection = *connection_of(departure->qp);
    const auto psn = departure->packet.psn();
    if (host == 0 && psn - connection.expected >= 0) {
      longest_recovery =
          std::max(longest_recovery,
                   now - connection.first_sent.try_emplace(psn.value(), now).first->second);
    }
    if (host == 0) psn - connection.unsent < 0 ? void(++resent) : void(connection.unsent = psn + 1);
    return Outgoing{plane, encode_roce_frame(departure->path, departure->packet)};
  }
  return std::nullopt;
}

}  // namespace wireproof
