#pragma once

#include "harness/results/stream_log.h"

namespace wireproof {

/// What is wrong with a packet of this stream that carries `tag`, or null if it is as it was sent.
/// A fabric may change the flow label and the BTH's congestion bits. ExpectedHeaders has the rules
/// for the hop limit, DSCP and ECN.
const char* find_damage(const StreamPlan& plan, const IpPacket& packet, const UdpDatagram& datagram,
                        const Tag& tag);

}  // namespace wireproof
