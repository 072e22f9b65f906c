#pragma once

#include "engine/streams/scenario.h"

namespace wireproof {

/// In `from` or `to`, this stands for every port, unless the testbed has a port of this name.
inline constexpr const char* every_port = "all";

/// The number of streams in one trial. It is enough for every pair of 128 ports.
inline constexpr std::size_t most_streams = 16384;
/// The limit on flows times phases, each of which has a tally.
inline constexpr std::size_t most_tallies = 1'000'000;

/// Returns whether `name` stands for every port on this testbed.
bool means_every_port(const std::string& name, const Testbed& testbed);

/// Returns whether a port has the other in its subnet, or else a gateway. Without one they are
/// meant to be apart, as the ports of two VLANs are.
bool can_reach(const PortConfig& from, const PortConfig& to, IpVersion version);

/// Replaces each stream that has `all` by one for each pair of ports, DSCP and ECN value that it
/// stands for. Throws Unsupported if there is no pair, and InputError if there are too many
/// streams.
std::vector<StreamSpec> expand_all(const Scenario& scenario, const Testbed& testbed);

/// Returns sentences on the pairs that `all` leaves out since they cannot reach each other, or "".
std::string describe_pairs_left_out(const Scenario& scenario, const Testbed& testbed);

}  // namespace wireproof
