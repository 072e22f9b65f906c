#pragma once

#include "checkers/streams/traffic_record.h"

namespace wireproof {

/// Says in whole sentences what the streams alone show of their loss in the `steady` phases: what
/// became of the packets, and whether the loss keeps to some ports, pairs, flows, sizes, classes or
/// times. `limit` is the share that a stream may lose. It returns "" if none lost more.
std::string explain_loss(const TrafficRecord& traffic, const Phases& steady, double limit = 0);

/// Returns whether some pair lost every packet of a flow or of a range of sizes, and more of them
/// than its tester port dropped.
bool is_loss_selective(const TrafficRecord& traffic, const Phases& steady);

/// Returns a sentence on the ICMP error that came back for a stream, or "".
std::string describe_error(const TrafficRecord& traffic, const StreamRecord& stream);

}  // namespace wireproof
