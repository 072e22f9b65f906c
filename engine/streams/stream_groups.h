#pragma once

#include "checkers/streams/traffic_record.h"
#include "engine/streams/stream_setup.h"

namespace wireproof {

/// The streams of a trial's record are those that were bound, in the same order.
struct TrialStreams {
  const Scenario& scenario;
  const std::vector<BoundStream>& bound;
  const TrafficRecord& traffic;
  const Phases& steady;
};

/// Calls `judge` with the streams that have the scenario's limits, and once more for each entry
/// that has limits of its own.
void for_each_set_of_limits(const TrialStreams& trial,
                            const std::function<void(const TrafficRecord&, const Limits&)>& judge);

/// Returns the figures of each entry that has a name, such as `storage.lost`.
Metrics figures_of_named_streams(const TrialStreams& trial);

}  // namespace wireproof
