#pragma once

#include <map>
#include <optional>
#include <random>

#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

enum class Impairment { drop, mark, delay, reorder, duplicate, corrupt, clear_mig_req };

/// Hits the packets that meet all of its conditions.
struct ImpairmentRule {
  Impairment action = Impairment::drop;
  bool responses = false;  ///< rather than requests
  std::optional<std::uint32_t> transfer;
  std::optional<std::uint32_t> queue_pair;  ///< within its transfer
  std::optional<std::uint32_t> psn;         ///< from the connection's first
  std::optional<std::uint32_t> round;       ///< 1 is a PSN's first transmission
  std::optional<std::uint32_t> every;       ///< nth of those that meet the conditions above
  double probability = 1;
  Duration delay{};  ///< for `delay`; and the longest that `reorder` waits for a later packet
};

/// Which packet of which connection a frame is.
struct PacketPlace {
  std::uint32_t transfer = 0;
  std::uint32_t queue_pair = 0;
  bool response = false;
  std::uint32_t psn = 0;  ///< from the connection's first
};

/// Picks the packets to impair. It does no I/O.
class Impairments {
 public:
  Impairments(std::vector<ImpairmentRule> rules, std::uint32_t seed);

  /// The first rule that hits this packet, or null.
  const ImpairmentRule* choose(const PacketPlace& place);
  /// For each rule, how many packets it hit.
  const std::vector<std::uint64_t>& hits() const { return hits_; }

 private:
  std::vector<ImpairmentRule> rules_;
  std::vector<std::uint64_t> candidates_;
  std::vector<std::uint64_t> hits_;
  std::map<std::tuple<std::uint32_t, std::uint32_t, bool>, std::vector<std::uint8_t>> rounds_;
  std::mt19937 random_;
};

/// Makes the change of `mark`, `corrupt` or `clear_mig_req` to a whole RoCEv2 frame. False if that
/// changes nothing, as for a mark on a packet that is not ECN-capable.
bool alter(Buffer& frame, Impairment action);

}  // namespace wireproof
