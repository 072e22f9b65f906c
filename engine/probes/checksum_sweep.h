#pragma once

#include "engine/probes/switch_fixture.h"

// RFC 1071: a sum that passes 0xffff has its carry added back in. A device that loses that carry
// can be right for all but a few headers in 65,535, which chance would not find. These aim at them.

namespace wireproof {

/// Returns the IPv4 packet as plain UDP, with the hop limit and the shortest payload from
/// `least_payload` on that give it a header checksum of 0. The payload grows by under 1024 bytes.
TestPacket with_zero_checksum(TestPacket packet, std::size_t least_payload);

/// Returns the plan with one packet of each length around that, so that the checksum passes through
/// 0 both as the packets are sent and with their hop limit lowered.
FlowPlan lengths_through_carry(FlowPlan plan);
/// Returns the plan with one packet to each host of its destination's /24, each of another length.
FlowPlan to_every_host(FlowPlan plan);

/// Judges whether a flow arrived whole, and whether each IPv4 header, bare or inside SRv6, has a
/// right checksum. `what` names the flow in the finding.
void expect_right_checksums(SwitchFixture& test, const ProbeFlow& flow, const std::string& what);

}  // namespace wireproof
