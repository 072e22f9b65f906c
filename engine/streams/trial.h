#pragma once

#include "checkers/streams/traffic_record.h"
#include "engine/streams/stream_setup.h"

namespace wireproof {

/// The findings on duplication and order in the `steady` phases, and on corruption in all but the
/// warm-up. They hold at any load.
std::vector<Finding> judge_handling(const TrafficRecord& traffic, const Phases& steady,
                                    const Limits& limits, Evidence& evidence);

/// Records what the reader needs to repeat or weigh the measurement.
void note_method(const Scenario& scenario, const std::vector<BoundStream>& streams,
                 CaseResult& result);

/// Runs a scenario without a search: again, up to its `attempts`, while the tester cannot tell.
void run_trials(const Scenario& scenario, CaseContext& context);

}  // namespace wireproof
