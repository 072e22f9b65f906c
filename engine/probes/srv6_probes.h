#pragma once

#include "checkers/srv6/behaviours.h"
#include "engine/probes/switch_fixture.h"
#include "harness/spec/srv6.h"

// These send one SRv6 packet from host1, and judge what the switch makes of it.

namespace wireproof {

inline constexpr std::uint32_t ipv6_header_bytes = 40;
inline constexpr IcmpError time_exceeded{.type = IcmpError::time_exceeded};
// RFC 8754 §4.3: a Parameter Problem points at the SRH's Routing Type or Segments Left.
inline constexpr IcmpError routing_type_problem{.type = IcmpError::parameter_problem,
                                                .pointer = ipv6_header_bytes + 2};
inline constexpr IcmpError segments_left_problem{.type = IcmpError::parameter_problem,
                                                 .pointer = ipv6_header_bytes + 3};

std::vector<IpAddress> path(std::initializer_list<const char*> segments);
/// Returns a small RoCE packet for the tenant's network.
TestPacket tenant_packet(const SwitchFixture& test, IpVersion version = IpVersion::v6);
/// Returns that packet inside SRv6, along these segments.
TestPacket tunnelled(const SwitchFixture& test, const std::vector<IpAddress>& segments,
                     SrhForm form = SrhForm::full, IpVersion inner = IpVersion::v6);
/// Returns that packet inside one uSID container, with no SRH.
TestPacket in_container(const SwitchFixture& test, const char* container);
/// Returns a packet that the headend's policy of this form and length takes.
TestPacket steered_packet(const SwitchFixture& test, IpVersion version,
                          SrhForm form = SrhForm::full, std::size_t length = 2);

/// What became of one packet.
struct ProbeResult {
  Buffer sent;
  std::optional<ReceivedFrame> forwarded;
  std::optional<ReceivedFrame> error;
  Frames frames;

  std::optional<IcmpError> icmp_error() const;
};
/// Sends the packet, and again if nothing comes of it. Throws Inconclusive if a plain packet that
/// follows it is lost too.
ProbeResult probe(SwitchFixture& test, const TestPacket& packet);

/// Returns what is wrong with a forwarded packet, or "".
using Inspection = std::function<std::string(Bytes sent, Bytes seen)>;
/// The forwarded packet must equal what `change` makes of the packet that was sent.
Inspection becomes(const std::function<SegmentPacket(SegmentPacket)>& change);
Inspection ended(bool pops = false);
/// This is for a uN, which on many switches always has PSP.
Inspection ended_either_way();
Inspection shifted_once();
Inspection decapsulated();

/// Judges whether the packet comes out of `port` and passes the inspection, and returns that.
/// `what` describes the packet.
bool expect_forward(SwitchFixture& test, const Requirement& rule, const std::string& what,
                    const TestPacket& packet, const std::string& port, const Inspection& inspect);
/// Judges whether the packet is dropped and, as a second finding, whether it draws `error`.
void expect_drop(SwitchFixture& test, const Requirement& rule, const std::string& what,
                 const TestPacket& packet, std::optional<IcmpError> error);
/// Throws Inconclusive unless the packet is forwarded, since a drop proves nothing at a SID that
/// forwards nothing.
ProbeResult require_forwarded(SwitchFixture& test, const std::string& what,
                              const TestPacket& packet);

/// Adds a departure that only warns, whatever the level of its requirement.
void warn(SwitchFixture& test, const Requirement& rule, const std::string& expected,
          const std::string& observed, const Frames& frames, Basis basis);

}  // namespace wireproof
