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

/// One frame of the stream that was kept at `port`. Nothing is added if the sample is empty.
std::vector<std::size_t> cite_sample(Evidence& evidence, const StreamRecord& stream,
                                     const std::string& port, const FrameSample& sample,
                                     const std::string& comment);

}  // namespace wireproof
