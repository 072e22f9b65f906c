#pragma once

#include "checkers/roce/framing_rules.h"
#include "checkers/roce/rule_context.h"
#include "checkers/rules/cooked_copies.h"

namespace wireproof {

/// Judges RoCE packets as a tap sees them, one at a time and in bounded memory.
class RoceChecker {
 public:
  explicit RoceChecker(const RoceFacts& facts = {});
  RoceChecker(const RoceChecker&) = delete;
  RoceChecker& operator=(const RoceChecker&) = delete;

  /// Packets from this address are followed, and not judged.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }
  /// Tells it of a new connection, and returns its ends.
  Ends declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu);

  /// Frame numbers must rise. What is not RoCE is passed over.
  void add(std::size_t frame, Time time, const NetworkPacket& packet);

  Trail& trail() { return context_.trail; }
  const Totals& totals() const { return totals_; }
  /// Call it once, at the end.
  std::vector<CitedFinding> finish();
  Metrics metrics() const;
  /// What it saw and left unjudged.
  std::vector<std::string> notes() const;

 private:
  struct Counts {
    std::array<std::uint64_t, 256> opcodes{};
    std::array<std::uint64_t, 256> naks{};
    std::uint64_t icrc_valid = 0;
    std::uint64_t icrc_bad = 0;
    std::uint64_t copies = 0;
    std::uint64_t roce_v1 = 0;
    std::uint64_t management = 0;
    std::uint64_t marked = 0;
    std::uint64_t unpaired = 0;
    std::uint64_t in_several_vlans = 0;
    Duration longest_gap{};
  };

  bool is_copy(const RoceView& view, std::uint32_t place, Time time);
  void update(Flow& flow, Time time, std::uint16_t vlan) const;
  void count(const Sighting& packet, std::optional<bool> intact);
  void follow(const Sighting& packet);
  void learn_connection(const RoceView& view, std::size_t frame);

  RuleContext context_;
  FramingRules framing_{context_.book};
  std::set<IpAddress> exempt_;
  CookedCopies copies_;
  /// Connection requests that await their reply, by sender and id: the queue pair and PMTU.
  std::map<std::pair<IpAddress, std::uint32_t>, std::pair<std::uint32_t, std::uint32_t>> requested_;
  Totals totals_;
  Counts counts_;
  Time last_time_;
  std::size_t last_frame_ = 0;
};

}  // namespace wireproof
