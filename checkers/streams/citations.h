#pragma once

#include "checkers/streams/traffic_record.h"

namespace wireproof {

// Each adds frames to the evidence, and returns the numbers of those that show the problem.

/// The first anomaly of this kind that was kept, with the frames around it.
std::vector<std::size_t> cite(Evidence& evidence, const StreamRecord& stream, Anomaly kind,
                              const Phases& phases);

/// A packet that never arrived, rebuilt, and what arrived around the gap or last of all.
std::vector<std::size_t> cite_loss(Evidence& evidence, const StreamRecord& stream,
                                   const Phases& phases);

}  // namespace wireproof
