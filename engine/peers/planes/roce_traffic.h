#pragma once

#include <unordered_map>

#include "engine/peers/planes/bulk_traffic.h"
#include "generators/roce/roce_peer.h"

namespace wireproof {

/// One transfer as RoCE would carry it. There are many RC queue pairs on each plane, and each keeps
/// to the one path that ECMP gives it.
class RoceTraffic final : public BulkTraffic {
 public:
  /// The traffic runs whenever the case waits. Throws Unsupported or Inconclusive.
  RoceTraffic(Attempt& attempt, const PlaneSettings& settings, const Pairing& pairing);
  RoceTraffic(const RoceTraffic&) = delete;
  RoceTraffic& operator=(const RoceTraffic&) = delete;
  ~RoceTraffic() override;

  std::uint64_t placed_bytes(std::size_t /*transfer*/) const override { return placed_bytes_; }
  std::uint64_t resent() const { return resent_; }
  /// Returns the longest time from a packet's first transmission to its last.
  Duration longest_recovery() const { return longest_recovery_; }
  std::size_t queue_pairs() const { return connections_.size(); }

 private:
  class RoceEndpoint;
  struct Connection {
    RocePeer::QueuePair* sender = nullptr;
    RocePeer::QueuePair* receiver = nullptr;
    Psn expected;      ///< The receiver expects this PSN next.
    Psn first_unsent;  ///< The sender has sent every PSN before this one.
    /// It holds when each PSN was first sent that the receiver has not taken yet.
    std::unordered_map<std::uint32_t, Time> first_sent;
  };

  void connect(std::size_t plane);
  void post(const Connection& connection) const;
  void replace_completed();
  void log_sent(Connection& connection, Psn psn, Time now);
  void log_arrived(Connection& connection, Psn psn, std::size_t payload_size);
  Connection* connection_of(std::uint32_t qp);

  std::vector<std::unique_ptr<RoceEndpoint>> endpoints_;
  std::deque<Connection> connections_;
  std::uint64_t placed_bytes_ = 0;
  std::uint64_t resent_ = 0;
  Duration longest_recovery_{};
};

}  // namespace wireproof
