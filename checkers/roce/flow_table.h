#pragma once

#include <set>
#include <unordered_map>

#include "checkers/roce/flow.h"

namespace wireproof {

/// Finds each packet's flow, and pairs the two flows of a connection. Past `most_flows` it forgets
/// those that have been idle longest.
class FlowTable {
 public:
  explicit FlowTable(std::size_t most_flows) : most_flows_(most_flows) {}

  /// Returns the flow, which is made if it is new. The next call may forget any other flow.
  Flow& find(const FlowKey& key, std::size_t frame);

  /// Pairs flows that are known to be a new connection.
  void declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu, std::size_t frame);

  /// Indexes the flow anew. Call it when the flow's highest PSN has moved.
  void track(Flow& flow);
  /// Returns the flow whose requests `responder` answers with this PSN, if that can be told.
  Flow* requester_for(Flow& responder, Psn psn);
  /// Returns whether no other flow between the same hosts has PSNs like those of this paired one.
  bool pairing_is_certain(const Flow& flow) const;

  /// Forgets the flow's connection, since its queue pair number has been used again.
  static void restart(Flow& flow);

  std::size_t pairs_made() const { return pairs_made_; }
  std::size_t forgotten() const { return forgotten_; }

 private:
  Flow& get(const FlowKey& key, std::size_t frame);
  std::vector<Flow*> flows_near(const FlowKey& path, Psn psn) const;
  void pair(Flow& one, Flow& other);
  void make_room();

  struct Hash {
    std::size_t operator()(const FlowKey& key) const { return key.hash(); }
  };

  std::size_t most_flows_;
  std::unordered_map<FlowKey, Flow, Hash> flows_;
  std::set<std::pair<std::uint64_t, Flow*>> by_psn_;
  std::size_t pairs_made_ = 0;
  std::size_t forgotten_ = 0;
};

}  // namespace wireproof
