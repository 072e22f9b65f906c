#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "checkers/mrc/observed_packet.h"
#include "checkers/rules/unjudged.h"

namespace wireproof {

/// Judges MRC packets as a tap sees them, one at a time.
class MrcChecker {
 public:
  /// The checker puts its frames into `trail`, which must outlive it.
  MrcChecker(Trail& trail, const MrcFacts& facts);

  /// Follows the packets from this address, and does not judge them.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }
  /// Returns the number that stands for a queue pair in `Ends`.
  static std::uint64_t end_of(const IpAddress& address, std::uint32_t qp);

  /// Judges a packet, and returns whether it is MRC. `trimmed` says that it has a trim's DSCP, even
  /// if it looks whole.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, bool trimmed = false);
  /// Does the same for a packet that the caller has decoded.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView& view,
           bool trimmed = false);

  /// Ends every connection so far, so that its numbers may be used again.
  void reconnect();

  const Totals& totals() const { return totals_; }
  /// Returns how many packets had no right iCRC, the trimmed and the cut ones among them.
  std::uint64_t damaged_packets() const { return totals_.frames - valid_; }
  const MrcReadings& readings() const { return readings_; }
  /// Returns the findings. Call it once, at the end. A capture may go on until `end`.
  std::vector<CitedFinding> finish(Time end = {});
  // These are complete after `finish`.
  const Unjudged& unjudged() const { return unjudged_; }
  ConnectionTable& connections() { return connections_; }
  Metrics metrics() const;
  std::vector<std::string> notes() const;

 private:
  // A key has the requester's address as its source, and a queue pair or an id.
  template <class Value>
  using ByKey = std::unordered_map<FlowKey, Value, FlowKey::Hash>;

  MrcFlow* flow_of(const MrcView& view, std::uint16_t tenant);
  MrcFlow* flow_of_feedback(const MrcView& view, const FlowKey& requester);
  void note_id(const FlowKey& key);
  MrcFlow* open_flow(const FlowKey& key);
  void close(const FlowKey& key, MrcFlow& flow);
  bool starts_new_connection(MrcFlow& flow, const MrcView& view, Time time) const;
  void judge(std::size_t frame, Time time, const NetworkPacket& packet, const MrcView& view,
             MrcFlow& flow, bool trimmed);
  void follow_data(const ObservedMrcPacket& packet, bool damaged);
  void follow_feedback(const ObservedMrcPacket& packet);
  void check_endpoint_operation(const ObservedMrcPacket& packet, std::uint16_t tenant);
  void follow(const ObservedMrcPacket& packet, bool damaged, std::uint16_t tenant);
  void count(const ObservedMrcPacket& packet, std::optional<bool> intact);

  Trail& trail_;
  MrcFacts facts_;
  RuleBook book_;
  MrcReadings readings_;
  std::set<IpAddress> exempt_;
  ConnectionTable connections_;
  ByKey<MrcFlow> flows_;                 ///< The key has the responder's queue pair.
  ByKey<std::uint32_t> responders_;      ///< The key has the requester's queue pair.
  ByKey<std::uint32_t> long_numbers_;    ///< It gives the queue pairs over 16 bits, by their ids.
  ByKey<EndpointOp> endpoint_requests_;  ///< The key has the request's id.
  ByKey<std::uint64_t> lone_acks_;  ///< It counts the ACKs to requesters that no SACK has named.
  /// These hold the hashes of the paths that have a flow, and an endpoint request.
  std::unordered_set<std::uint64_t> paths_with_data_;
  std::unordered_set<std::uint64_t> paths_with_endpoint_requests_;
  /// It takes the packets that belong to no known connection.
  MrcFlow unconnected_{ConnectionLog(connections_)};
  Unjudged unjudged_;
  Time now_;
  Totals totals_;
  std::array<std::uint64_t, 256> opcodes_{};
  std::map<std::string, std::uint64_t> counts_;
  std::vector<std::uint64_t> data_by_port_;
  std::uint64_t valid_ = 0;
  std::uint64_t icrc_unknown_ = 0;
  std::uint64_t partial_flows_ = 0;
};

}  // namespace wireproof
