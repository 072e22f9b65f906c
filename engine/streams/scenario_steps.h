#pragma once

#include <random>

#include "engine/streams/scenario.h"

namespace wireproof {

/// Throws InputError unless the node is a duration above zero.
Duration positive_duration(const Node& node);

/// Reads the steps of a timeline, without their limits. Throws InputError.
std::vector<Step> read_timeline(const std::vector<Node>& nodes);

/// Replaces each `random` step by the faults that it draws. One with a seed of its own leaves
/// `random` alone.
std::vector<Step> with_faults_drawn(const std::vector<Step>& timeline, std::mt19937& random);

}  // namespace wireproof
