#pragma once

#include <unordered_map>

#include "engine/peers/planes/plane_traffic.h"
#include "generators/roce/roce_peer.h"

namespace wireproof {

/// One transfer as RoCE would carry it: many RC queue pairs on each plane, each on the one path
/// that ECMP gives it.
class RoceTraffic final : public PlaneTraffic {
 public:
  RoceTraffic(CaseContext& context, const PlaneSettings& settings, const Pairing& pairing);

  std::uint64_t resent = 0;
  Duration longest_recovery{};  ///< from a packet's first transmission to its last
  std::size_t queue_pairs() const { return connections_.size(); }

 private:
  struct Connection {
    RocePeer::QueuePair* sender;
    RocePeer::QueuePair* receiver;
    Psn expected;  ///< by the receiver
    Psn unsent;
    std::unordered_map<std::uint32_t, Time> first_sent;  ///< of the PSNs that have not been taken
  };

  void take(std::size_t host, std::size_t plane, const RxFrame& frame) override;
  std::optional<Outgoing> next(std::size_t host, unsigned ready, Time now) override;
  void tend(Time now) override;
  Time timer() const override { return never; }  // the watch on the links polls often enough
  std::uint64_t placed_bytes(std::size_t /*transfer*/) const override { return placed_; }

  void connect(std::size_t plane);
  void post(const Connection& connection) const;
  Connection* connection_of(std::uint32_t qp);

  std::array<std::deque<RocePeer>, 2> peers_;  ///< by host and plane
  std::deque<Connection> connections_;
  std::uint64_t placed_ = 0;
};

}  // namespace wireproof
