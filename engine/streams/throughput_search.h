#pragma once

#include "engine/core/attempt.h"
#include "engine/streams/scenario.h"

namespace wireproof {

/// For each frame size, finds the highest share of the streams' rate that loses nothing
/// (RFC 2544 §26.1).
void run_search(const Scenario& scenario, const Search& search, Attempt& attempt);

}  // namespace wireproof
