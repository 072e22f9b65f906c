#pragma once

#include "engine/core/attempt.h"
#include "engine/streams/scenario.h"
#include "engine/streams/stream_setup.h"

namespace wireproof {

/// Returns the findings on dead pairs, duplication, strays and order in the `steady` phases, and on
/// corruption and the headers in all but the warm-up. These rules hold at any load.
std::vector<Finding> judge_all_but_loss(const TrafficRecord& traffic, const Phases& steady,
                                        const Limits& limits, Evidence& evidence);

/// Records what the reader needs to repeat or weigh the measurement.
void note_method(const Scenario& scenario, const std::vector<BoundStream>& streams,
                 CaseResult& result);

/// Sends the streams of a scenario without a search, plays its timeline, and judges both.
void run_trial(const Scenario& scenario, Attempt& attempt);

}  // namespace wireproof
