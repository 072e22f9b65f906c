#pragma once

#include "checkers/streams/pairs.h"
#include "harness/results/results.h"

namespace wireproof {

// These rules judge which ports a stream reaches.

/// Fails if a packet of a steady phase arrived at a port that it was not for.
Finding judge_strays(const TrafficRecord& traffic, Evidence& evidence);

/// Fails if a pair could not be sent, or none of its packets arrived. A pair may starve at a port
/// that is offered more than its line rate.
Finding judge_pairs(const TrafficRecord& traffic, const Phases& steady, Evidence& evidence);

/// Returns whether no frame of the pair reached its port, however damaged or misaddressed.
bool is_dead(const PortPair& pair);

/// Returns whether the trial shows no sign of a device at all, as with cables that are not in.
bool is_silent(const TrafficRecord& traffic);

}  // namespace wireproof
