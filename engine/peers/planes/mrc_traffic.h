#pragma once

#include "checkers/mrc/path_log.h"
#include "engine/peers/planes/plane_traffic.h"
#include "generators/mrc/mrc_peer.h"

namespace wireproof {

/// Each transfer is one queue pair that sprays WriteIMMs, and every byte of each is verified.
class MrcTraffic final : public PlaneTraffic {
 public:
  MrcTraffic(CaseContext& context, const PlaneSettings& settings,
             const std::vector<Pairing>& pairings);

  struct Transfer {
    MrcPeer::QueuePair* sender;
    MrcPeer::QueuePair* receiver;
    PathLog log;
    std::uint32_t posted = 0;
    std::uint32_t verified = 0;
    std::string fault;  ///< the first thing that went wrong
  };
  std::deque<Transfer> transfers;
  /// Picks data packets of the first transfer for the tester to lose, by their entropy value.
  std::function<bool(std::size_t path)> loses;

  std::uint64_t verified_bytes(std::size_t transfer) const {
    return std::uint64_t{transfers[transfer].verified} * message_size_;
  }
  std::string description() const;
  /// After so long, a packet that has not arrived is lost.
  Duration patience() const { return 4 * mrc_timeout(settings_.timeout); }
  /// In which each entropy value is used once.
  Duration rotation_time() const;

 private:
  void take(std::size_t host, std::size_t plane, const RxFrame& frame) override;
  std::optional<Outgoing> next(std::size_t host, unsigned ready, Time now) override;
  void tend(Time now) override;
  Time timer() const override;
  std::uint64_t placed_bytes(std::size_t transfer) const override {
    return transfers[transfer].receiver->state.events.placed_bytes;
  }
  void ports_changed(std::size_t host, unsigned up, Time now) override {
    peers_[host].set_ports(up, now);
  }

  void connect(std::size_t number);
  void fill(MutableBytes slot, std::uint32_t message) const;
  void post(std::size_t number);
  void verify(Transfer& transfer, const Completion& done);
  Transfer* transfer_of(std::uint32_t qp);

  EntropyMode mode_;
  std::uint32_t message_size_;
  Buffer pattern_;
  Buffer expected_;
  std::uint32_t first_qp_;
  std::deque<MrcPeer> peers_;
};

}  // namespace wireproof
