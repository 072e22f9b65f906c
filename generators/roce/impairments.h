#pragma once

#include <map>
#include <optional>
#include <random>

#include "generators/impairment.h"

namespace wireproof {

/// A rule of a scenario file. It hits the packets that meet all of its conditions.
struct ImpairmentRule {
  Impairment action = Impairment::drop;
  bool responses = false;  ///< It applies to responses, and otherwise to requests.
  std::optional<std::uint32_t> transfer;
  std::optional<std::uint32_t> queue_pair;  ///< Queue pairs are counted within their transfer.
  std::optional<std::uint32_t> psn;         ///< PSNs are counted from the connection's first.
  std::optional<std::uint32_t> round;       ///< Round 1 is the first transmission of a PSN.
  std::optional<std::uint32_t> every;       ///< It hits every nth packet that meets the above.
  double probability = 1;
  Duration delay{};   ///< It is the `delay`, or the longest that `reorder` waits.
  std::string where;  ///< It is the rule's file and line.
};

/// Says which packet of which connection a frame is, counted as an ImpairmentRule counts.
struct PacketPlace {
  std::uint32_t transfer = 0;
  std::uint32_t queue_pair = 0;
  bool response = false;
  std::uint32_t psn = 0;
};

/// Picks the RoCE packets to impair. It does no I/O.
class Impairments {
 public:
  Impairments(std::vector<ImpairmentRule> rules, std::uint32_t seed);

  /// Returns the index of the first rule that hits this packet, if any does.
  std::optional<std::size_t> choose(const PacketPlace& place);
  const std::vector<ImpairmentRule>& rules() const { return rules_; }
  /// Returns for each rule how many packets it has hit.
  const std::vector<std::uint64_t>& hits() const { return hits_; }

 private:
  /// Counts this transmission of the packet, and returns its round.
  std::uint32_t count_round(const PacketPlace& place);

  std::vector<ImpairmentRule> rules_;
  std::vector<std::uint64_t> candidates_;
  std::vector<std::uint64_t> hits_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::vector<std::uint8_t>> rounds_;
  std::mt19937 random_;
};

}  // namespace wireproof
