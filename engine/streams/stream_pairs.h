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

/// Replaces each stream from or to `all` by one for each pair of ports. Throws Unsupported if there
/// is no pair, and InputError if there are too many.
std::vector<StreamSpec> streams_of_pairs(const Scenario& scenario, const Testbed& testbed);

}  // namespace wireproof
