#pragma once

#include "checkers/roce/framing_rules.h"
#include "checkers/roce/rule_context.h"
#include "harness/wire/roce/roce_decoder.h"

namespace wireproof {

/// Judges RoCE packets as a tap sees them, one at a time.
class RoceChecker {
 public:
  explicit RoceChecker(const RoceFacts& facts = {});
  RoceChecker(const RoceChecker&) = delete;
  RoceChecker& operator=(const RoceChecker&) = delete;

  /// Follows the packets from this address, and does not judge them.
  void exempt(const IpAddress& sender) {
    exempt_.insert(sender);
    for (auto& slot : slots_.all()) slot.observed.reset();
  }
  /// Pairs the two queue pairs of a new connection, and returns its ends.
  Ends declare(const FlowKey& key, std::uint32_t source_qp, std::uint32_t pmtu);

  /// Judges a packet, and returns whether it is RoCE. Frame numbers must not fall.
  bool add(std::size_t frame, Time time, const NetworkPacket& packet);
  /// Takes the first step of `add`. Returns null unless the packet is RoCE. The view is valid until
  /// the next packet is decoded.
  const RoceView* decode(const NetworkPacket& packet) {
    latest_ = &slots_.slot_for(packet.type, packet.payload);
    const auto outcome = latest_->decoder.decode(packet.type, packet.payload);
    if (outcome != RoceDecoder::Outcome::same_shape) latest_->observed.reset();
    return outcome != RoceDecoder::Outcome::not_roce ? &latest_->decoder.view() : nullptr;
  }
  /// Takes the second step, with the RoCE packet that was decoded last.
  void add_decoded(std::size_t frame, Time time, const NetworkPacket& packet);
  /// Takes the second copy of a packet, which has gained a CE mark since the first.
  void add_mark(const NetworkPacket& packet);

  Trail& trail() { return context_.trail; }
  const Totals& totals() const { return totals_; }
  std::uint64_t damaged_packets() const { return counts_.icrc_bad; }
  /// Makes `finish` give a skip, with its reason, for each rule that the packets did not exercise.
  void skip_unchecked();
  /// Returns the findings. Call it once, at the end. A capture may go on until `end`.
  std::vector<CitedFinding> finish(Time end = {});
  // These are complete after `finish`.
  const Unjudged& unjudged() const { return context_.unjudged; }
  ConnectionTable& connections() { return context_.flows.connections; }
  /// Returns how many packets had an opcode of RD or of a vendor's own, to which no rule applies.
  std::uint64_t packets_of_vendors() const { return counts_.of_vendors; }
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
    std::uint64_t roce_v1 = 0;
    std::uint64_t management = 0;
    std::uint64_t marked = 0;
    std::uint64_t unpaired = 0;
    std::uint64_t of_vendors = 0;
    Duration longest_gap{};
  };

  struct Slot {
    RoceDecoder decoder;
    /// It describes the decoder's packet, and serves again for later ones with the same shape.
    std::optional<ObservedRocePacket> observed;
  };

  struct ConnectRequest {
    std::uint32_t qp = 0;
    std::uint32_t pmtu = 0;
  };

  /// Fills in what is `observed` of the latest packet, and returns whether the flow could be
  /// followed.
  [[gnu::noinline]] bool observe(std::uint16_t tenant);
  void update(Flow& flow, Time time) const;
  /// Counts a packet that is no plain request, and applies the rules that its kind calls for.
  [[gnu::noinline]] void sort_out(ObservedRocePacket& packet, bool is_sample);
  [[gnu::noinline]] void check_icrc(ObservedRocePacket& packet);
  void count_request(const ObservedRocePacket& packet);
  void count(const ObservedRocePacket& packet);
  void count_oddities(const ObservedRocePacket& packet);
  void follow(const ObservedRocePacket& packet);
  [[gnu::noinline]] void learn_connection(const ObservedRocePacket& packet);

  RuleContext context_;
  FramingRules framing_{context_.book, context_.facts.live};
  ShapeSlots<Slot> slots_{watched_queue_pairs};
  Slot* latest_ = nullptr;  ///< It has the packet that was decoded last.
  std::set<IpAddress> exempt_;
  /// Holds the CM requests that await their reply. The key has the request's id as its queue pair.
  std::map<FlowKey, ConnectRequest> requested_;
  Totals totals_;
  Counts counts_;
  Time first_time_;
  Time last_time_;
};

}  // namespace wireproof
