#pragma once

#include "harness/results/stream_log.h"
#include "harness/run/rig.h"

// These measure the tester itself for `bench`, with the parts that the cases use. Each returns
// packets per second, and throws TesterError if no packet moved or if some were not accounted for.
namespace wireproof {

/// Times one core that builds and sends the plan's frames.
double measure_generating(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration);

/// Times one core that receives and counts them. `port` must receive what it sends. Sending is not
/// timed, and one packet in a thousand is left out.
double measure_receiving(Rig& rig, const PortConfig& port, StreamPlan plan, bool reads_payloads,
                         Duration duration);
/// Times ISA-L's CRC-32 alone, over the same buffers.
double measure_bare_crc(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration);

// These two time a link from end to end, and take a core for each port.
double measure_stream_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                             StreamPlan plan, Duration duration);
double measure_mrc_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                          Duration duration);

}  // namespace wireproof
