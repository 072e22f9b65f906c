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

  /// Follows the packets from this address, and does not judge them.
  void exempt(const IpAddress& sender) { exempt_.insert(sender); }
  /// Pairs the two queue pairs of a new connection, and returns its ends.
  Ends declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu);

  /// Judges a packet, and passes over one that is not RoCE. Frame numbers must rise.
  void add(std::size_t frame, Time time, const NetworkPacket& packet);
  /// Does the same for a packet that the caller has decoded.
  void add(std::size_t frame, Time time, const NetworkPacket& packet, const RoceView* view);

  Trail& trail() { return context_.trail; }
  const Totals& totals() const { return totals_; }
  /// Makes `finish` give a skip, with its reason, for each rule that the packets did not exercise.
  void skip_unchecked();
  /// Returns the findings. Call it once, at the end.
  std::vector<CitedFinding> finish();
  Metrics metrics() const;
  /// Describes what the checker saw and left unjudged.
  std::vector<std::string> notes() const;

 private:
  static constexpr std::size_t byte_values = 256;

  struct Counts {
    std::array<std::uint64_t, byte_values> opcodes{};
    std::array<std::uint64_t, byte_values> naks{};  ///< The index is the syndrome.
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

  struct ConnectRequest {
    std::uint32_t qp = 0;
    std::uint32_t pmtu = 0;
  };

  bool is_copy(const RoceView& view, std::uint32_t place, Time time);
  void update(Flow& flow, Time time, std::uint16_t vlan) const;
  void count(const ObservedRocePacket& packet, std::optional<bool> intact);
  void follow(const ObservedRocePacket& packet);
  void learn_connection(const RoceView& view, std::size_t frame);

  RuleContext context_;
  FramingRules framing_{context_.book, context_.facts.live};
  std::set<IpAddress> exempt_;
  CookedCopies copies_;
  /// Holds the CM requests that await their reply. The key is the sender and the request's id.
  std::map<std::pair<IpAddress, std::uint32_t>, ConnectRequest> requested_;
  Totals totals_;
  Counts counts_;
  Time last_time_;
  std::size_t last_frame_ = 0;
};

}  // namespace wireproof
