#pragma once

#include "engine/wire/mrc/wire_log.h"
#include "harness/results/results.h"

namespace wireproof {

/// Finds the SACKs that claim a packet which the wire had not passed on. The checker of captures
/// cannot, since it sees a packet before the wire drops or delays it. Returns the first breach of
/// each rule, with the SACK as its frame.
std::vector<Finding> find_false_sacks(const MrcWireLog& log);

}  // namespace wireproof
