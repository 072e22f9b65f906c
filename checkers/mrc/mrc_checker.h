#pragma once

#include <set>

#include "checkers/mrc/mrc_counts.h"
#include "checkers/mrc/mrc_flow_table.h"
#include "checkers/mrc/routine_data.h"

namespace wireproof {

/// Judges MRC packets as a tap sees them, one at a time.
class MrcChecker {
 public:
  /// The checker puts its frames into `trail`, which must outlive it.
  MrcChecker(Trail& trail, const MrcFacts& facts);

  /// Follows the packets from this address, and does not judge them.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }

  /// Judges a packet, and returns whether it is MRC. `trimmed` says that it has a trim's DSCP, even
  /// if it looks whole.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, bool trimmed = false);
  /// Does the same for a packet that the caller has decoded. All the views that have a shape must
  /// come from one MrcDecoder.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView& view,
           bool trimmed = false);

  /// Ends every connection so far, so that its numbers may be used again.
  void reconnect();

  const Totals& totals() const { return counts_.totals(); }
  /// Returns how many packets had no right iCRC, the trimmed and the cut ones among them.
  std::uint64_t damaged_packets() const {
    return totals().frames - counts_.with_icrc(MrcIcrc::valid);
  }
  const MrcReadings& readings() const { return readings_; }
  /// Returns the findings. Call it once, at the end. A capture may go on until `end`.
  std::vector<CitedFinding> finish(Time end = {});
  // These are complete after `finish`.
  const Unjudged& unjudged() const { return unjudged_; }
  ConnectionTable& connections() { return connections_; }
  Metrics metrics() const { return counts_.metrics(); }
  std::vector<std::string> notes() const;

 private:
  /// Returns false unless the packet is routine. By then it may have made the packet's flow and
  /// the record of its PSN, as `add_any` would.
  bool add_routine(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView& view);
  [[gnu::noinline]] bool add_any(std::size_t frame, Time time, const NetworkPacket& packet,
                                 const MrcView& view, bool trimmed);
  void close(const FlowKey& key, MrcFlow& flow);
  [[gnu::noinline]] void restart(MrcFlow& flow, const MrcView& view, std::uint16_t tenant);
  bool starts_new_connection(MrcFlow& flow, const MrcView& view, Time time) const;
  void judge(const ObservedMrcPacket& packet, const NetworkPacket& network);
  void follow_data(const ObservedMrcPacket& packet, bool damaged);
  void follow_feedback(const ObservedMrcPacket& packet);
  [[gnu::noinline]] void check_endpoint_operation(const ObservedMrcPacket& packet,
                                                  std::uint16_t tenant);
  void follow(const ObservedMrcPacket& packet, bool damaged, std::uint16_t tenant);

  Trail& trail_;
  MrcFacts facts_;
  RuleBook book_;
  MrcReadings readings_;
  std::set<IpAddress> exempt_;
  ConnectionTable connections_;
  Unjudged unjudged_;
  MrcFlowTable flows_;
  LookupCache<MrcFlow> flows_by_shape_;
  RoutineData routine_;
  MrcFlowTable::ByKey<EndpointOp> endpoint_requests_;  ///< The key has the request's id.
  std::unordered_set<std::uint64_t> paths_with_endpoint_requests_;  ///< It holds their hashes.
  Time now_;
  std::uint64_t partial_flows_ = 0;
  MrcCounts counts_;
};

}  // namespace wireproof
