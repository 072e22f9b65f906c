#pragma once

#include "harness/results/stream_log.h"
#include "harness/run/rig.h"

// These measure the tester itself for `bench`, with the parts that the cases use. Each returns
// packets per second, and throws TesterError if no packet moved or if some were not accounted for.
namespace wireproof {

// These two take a core for each queue of the port, as a trial does.
/// Times building and sending the plan's frames.
double measure_generating(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration);
/// Times receiving and counting them. `port` must receive what it sends. Sending is not timed, and
/// one packet in a thousand is left out.
double measure_receiving(Rig& rig, const PortConfig& port, StreamPlan plan, bool reads_payloads,
                         Duration duration);

/// Times the C library's memcmp alone, on blocks of this size in 3 MiB of plain memory.
double measure_bare_memcmp(Loop& loop, std::size_t size, std::size_t cores, Duration duration);
/// Times a CRC and a copy of such blocks alone, which bounds the rate of a peer.
double measure_bare_crc_and_copy(Loop& loop, std::size_t size, std::size_t cores,
                                 Duration duration);

// These two time a link from end to end, and take a core for each port.
double measure_stream_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                             StreamPlan plan, Duration duration);
double measure_mrc_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                          Duration duration);

}  // namespace wireproof
