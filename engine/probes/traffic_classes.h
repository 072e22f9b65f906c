#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "harness/config/node.h"

namespace wireproof {

inline constexpr std::uint8_t dscp_count = 64;
using Dscps = std::vector<std::uint8_t>;

/// The DSCPs that the operator declares to share one queue, and how a port serves that queue.
struct TrafficClass {
  std::string name;          ///< This is the entry as it was written, such as 24-31=50.
  Dscps dscps;               ///< They rise, and there is at least one.
  std::uint32_t weight = 0;  ///< A strict class has 0.

  bool is_strict() const { return weight == 0; }
};

/// Reads a list such as [48-63=strict, 24-31+46=70, rest=30]. The strict classes come first, from
/// the highest down, and each DSCP must be in one class. Throws InputError.
std::vector<TrafficClass> read_traffic_classes(const Node& list);

/// Returns rising DSCPs as in "3, 8-15".
std::string dscps_text(const Dscps& dscps);

}  // namespace wireproof
