#pragma once

#include "harness/results/stream_log.h"
#include "harness/run/rig.h"

// Measurements of the tester itself, with the parts that the cases use. Each gives packets per
// second, and throws TesterError if the packets that it timed were not all accounted for.
namespace wireproof {

double measure_generating(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration);

/// `port` receives what it sends. Sending is not timed, and one packet in a thousand is left out.
double measure_receiving(Rig& rig, const PortConfig& port, StreamPlan plan, bool whole,
                         Duration duration);
/// ISA-L's CRC-32 alone, over the same buffers.
double measure_bare_crc(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration);

// These two take a core for each port.
double measure_stream_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                             StreamPlan plan, Duration duration);
double measure_mrc_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                          Duration duration);

}  // namespace wireproof
