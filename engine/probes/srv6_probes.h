#pragma once

#include "checkers/srv6/behaviours.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/srv6.h"

namespace wireproof {

// The verbs of the SRv6 cases. Each sends one packet from host1, a few times if nothing comes of
// it.

std::vector<IpAddress> path(std::initializer_list<const char*> segments);
/// A small RoCE packet for the tenant's network.
TestPacket tenant_packet(const SwitchTrial& t, IpVersion version = IpVersion::v6);
/// That packet along these segments.
TestPacket tunnelled(const SwitchTrial& t, const std::vector<IpAddress>& segments,
                     SrhForm form = SrhForm::full, IpVersion inner = IpVersion::v6);

/// What came of a packet.
struct Answer {
  Buffer sent;
  std::optional<Seen> forwarded;
  std::optional<Seen> error;
  Frames frames;
};
/// Throws Inconclusive if a plain packet that follows it is lost too.
Answer probe(SwitchTrial& t, const TestPacket& packet);

/// Returns what is wrong with a forwarded packet, or "".
using Inspection = std::function<std::string(Bytes sent, Bytes seen)>;
/// It must equal what this makes of the packet that was sent.
Inspection becomes(const std::function<SegmentPacket(SegmentPacket)>& change);
Inspection ended(bool pops = false);
/// For a uN, which on many switches always has PSP.
Inspection ended_either_way();
Inspection shifted_once();
Inspection decapsulated();

/// `what` describes the packet. Returns whether it came out of that port, and was right.
bool expect_forward(SwitchTrial& t, const Requirement& rule, const std::string& what,
                    const TestPacket& packet, const std::string& port, const Inspection& inspect);
/// The drop and the ICMP error are two findings.
void expect_drop(SwitchTrial& t, const Requirement& rule, const std::string& what,
                 const TestPacket& packet, std::optional<IcmpError> error);
/// A drop proves nothing at a SID that forwards nothing. Throws Inconclusive.
Answer require_forwarded(SwitchTrial& t, const std::string& what, const TestPacket& packet);

inline constexpr IcmpError time_exceeded{IcmpError::time_exceeded};
inline constexpr IcmpError segments_left_problem{IcmpError::parameter_problem, 0, 43};

}  // namespace wireproof
