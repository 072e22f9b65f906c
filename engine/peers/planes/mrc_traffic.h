#pragma once

#include "checkers/mrc/path_log.h"
#include "engine/peers/planes/bulk_traffic.h"
#include "generators/mrc/mrc_peer.h"

namespace wireproof {

/// MRC transfers. Each is one queue pair that sprays WriteIMMs, of which every byte is verified.
class MrcTraffic final : public BulkTraffic {
 public:
  /// The traffic runs whenever the case waits. Throws Unsupported or Inconclusive.
  MrcTraffic(Attempt& attempt, const PlaneSettings& settings, const std::vector<Pairing>& pairings);
  MrcTraffic(const MrcTraffic&) = delete;
  MrcTraffic& operator=(const MrcTraffic&) = delete;
  ~MrcTraffic() override;

  struct Transfer {
    MrcPeer::QueuePair* sender = nullptr;
    MrcPeer::QueuePair* receiver = nullptr;
    PathLog log;
    std::uint32_t posted = 0;
    std::uint32_t verified = 0;
    std::string wrong_message;     ///< It describes the first message that was wrong, if any was.
    std::string connection_error;  ///< It says why the connection ended, if it did.
  };
  std::deque<Transfer> transfers;
  /// If it is set, it picks the data packets of the first transfer that the receiver discards. It
  /// is given the number of a packet's entropy value.
  std::function<bool(std::size_t entropy)> discards;

  std::uint64_t placed_bytes(std::size_t transfer) const override {
    return transfers[transfer].receiver->state.events.placed_bytes;
  }
  /// Returns the bytes that have been verified in all the transfers.
  std::uint64_t verified_bytes() const;
  /// Returns a sentence for the report, which says how the peers send.
  std::string description() const;
  /// Returns after how long a packet that has not arrived counts as lost.
  Duration loss_timeout() const { return 4 * mrc_timeout(settings_.timeout_exponent); }
  /// Returns the time in which each entropy value is used once.
  Duration rotation_time() const;

 private:
  class MrcEndpoint;

  void connect(std::size_t number);
  void fill(MutableBytes slot, std::uint32_t message) const;
  void post(Transfer& transfer);
  void verify(Transfer& transfer, const Completion& done);
  void take_completions(HostIndex host, Time now);
  Transfer* transfer_of(std::uint32_t qp);

  EntropyMode mode_;
  std::uint32_t message_size_;
  Buffer pattern_;
  Buffer expected_;
  std::uint32_t first_qp_;
  std::vector<std::unique_ptr<MrcEndpoint>> endpoints_;
};

}  // namespace wireproof
