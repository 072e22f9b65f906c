#pragma once

#include <set>

#include "checkers/mrc/mrc_flow.h"
#include "checkers/rules/cooked_copies.h"

namespace wireproof {

/// Judges MRC packets as a tap sees them, one at a time and in bounded memory.
class MrcChecker {
 public:
  /// Its frames go into `trail`.
  MrcChecker(Trail& trail, const MrcFacts& facts) : trail_(trail), facts_(facts) {}

  /// Packets from this address are followed, and not judged.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }
  static std::uint64_t end_of(const IpAddress& address, std::uint32_t qp);

  /// Returns whether it is MRC. `snapped`: the capture kept only the start of the frame. `trimmed`:
  /// it is known to have a trim's DSCP, even if it looks whole.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, bool snapped = false,
           bool trimmed = false);

  /// Every connection so far has ended, and its numbers may be used again.
  void reconnect();

  const Totals& totals() const { return totals_; }
  const MrcReadings& readings() const { return readings_; }
  /// Call it once, at the end, and before `notes`.
  std::vector<CitedFinding> finish();
  Metrics metrics() const;
  std::vector<std::string> notes() const;

 private:
  /// The requester's address, the responder's, and a queue pair or an id.
  using Key = std::tuple<IpAddress, IpAddress, std::uint32_t>;

  MrcFlow* flow_of(const MrcView& view);
  MrcFlow& open_flow(const Key& key);
  void restart_if_new(MrcFlow& flow, const MrcView& view, Time time);
  void check_endpoint_operation(const MrcSighting& packet);
  void follow(const MrcSighting& packet, bool damaged);
  void count(const MrcSighting& packet, std::optional<bool> intact);

  Trail& trail_;
  MrcFacts facts_;
  RuleBook book_{trail_};
  MrcReadings readings_;
  std::set<IpAddress> exempt_;
  CookedCopies copies_;
  std::map<Key, MrcFlow> flows_;                 ///< by the low half of the responder's queue pair
  std::map<Key, std::uint16_t> responders_;      ///< by the requester's queue pair
  std::map<Key, EndpointOp> endpoint_requests_;  ///< by id
  MrcFlow unconnected_;
  Totals totals_;
  std::array<std::uint64_t, 256> opcodes_{};
  std::map<std::string, std::uint64_t> counts_;
  std::map<std::uint16_t, std::uint64_t> data_by_port_;
  std::uint64_t valid_ = 0;
  std::uint64_t partial_flows_ = 0;
};

}  // namespace wireproof
