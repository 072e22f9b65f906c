#pragma once

#include "checkers/streams/traffic_record.h"

namespace wireproof {

// Each of these groups the loss of some streams in their steady phases in one way. It returns a
// sentence if some groups hold nearly all of the loss, and "" if chance could explain the split.

using LossyStreams = std::vector<const StreamRecord*>;

/// By frame size. It finds one range of sizes.
std::string loss_by_size(const LossyStreams& streams, const Phases& steady);
/// By DSCP, VLAN priority, ECN field, IP version or protocol, whichever first tells them apart.
std::string loss_by_class(const LossyStreams& streams, const Phases& steady);
/// By flow, within the streams of which something arrived.
std::string loss_by_flow(const LossyStreams& streams, const Phases& steady);
/// By the time at which the lost packets were due to leave.
std::string loss_by_time(const LossyStreams& streams, const Phases& steady);

/// Returns how many packets were sent in a range of sizes that stands out and lost them all.
std::uint64_t lost_in_dead_sizes(const LossyStreams& streams, const Phases& steady);

}  // namespace wireproof
