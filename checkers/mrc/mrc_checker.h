#pragma once

#include <set>

#include "checkers/mrc/observed_packet.h"
#include "checkers/rules/cooked_copies.h"

namespace wireproof {

/// Judges MRC packets as a tap sees them, one at a time and in bounded memory.
class MrcChecker {
 public:
  /// The checker puts its frames into `trail`, which must outlive it.
  MrcChecker(Trail& trail, const MrcFacts& facts);

  /// Follows the packets from this address, and does not judge them.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }
  /// Returns the number that stands for a queue pair in `Ends`.
  static std::uint64_t end_of(const IpAddress& address, std::uint32_t qp);

  /// Judges a packet, and returns whether it is MRC. `snapped` says that the capture kept only the
  /// start of the frame. `trimmed` says that it has a trim's DSCP, even if it looks whole.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, bool snapped = false,
           bool trimmed = false);
  /// Does the same for a packet that the caller has decoded.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView* view,
           bool snapped, bool trimmed);

  /// Ends every connection so far, so that its numbers may be used again.
  void reconnect();

  const Totals& totals() const { return totals_; }
  const MrcReadings& readings() const { return readings_; }
  /// Returns the findings. Call it once, at the end, and before `notes`.
  std::vector<CitedFinding> finish();
  Metrics metrics() const;
  std::vector<std::string> notes() const;

 private:
  /// Holds the requester's address, the responder's, and a queue pair or an id.
  using Key = std::tuple<IpAddress, IpAddress, std::uint32_t>;

  MrcFlow* flow_of(const MrcView& view);
  MrcFlow& open_flow(const Key& key);
  void close(MrcFlow& flow);
  void restart_if_new(MrcFlow& flow, const MrcView& view, Time time);
  void check_endpoint_operation(const ObservedMrcPacket& packet);
  void follow(const ObservedMrcPacket& packet, bool damaged);
  void count(const ObservedMrcPacket& packet, std::optional<bool> intact);

  Trail& trail_;
  MrcFacts facts_;
  RuleBook book_;
  MrcReadings readings_;
  std::set<IpAddress> exempt_;
  CookedCopies copies_;
  std::map<Key, MrcFlow> flows_;                 ///< The key has the responder's id.
  std::map<Key, std::uint16_t> responders_;      ///< The key has the requester's queue pair.
  std::map<Key, EndpointOp> endpoint_requests_;  ///< The key has the request's id.
  MrcFlow unconnected_;  ///< It takes the packets that belong to no known connection.
  Totals totals_;
  std::array<std::uint64_t, 256> opcodes_{};
  std::map<std::string, std::uint64_t> counts_;
  std::map<std::uint16_t, std::uint64_t> data_by_port_;
  std::uint64_t valid_ = 0;
  std::uint64_t partial_flows_ = 0;
};

}  // namespace wireproof
