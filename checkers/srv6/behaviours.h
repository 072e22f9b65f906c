#pragma once

#include <string>

#include "harness/wire/srv6/srv6.h"

namespace wireproof {

// These functions work out what a node must make of a packet, and how what it made differs.

/// Holds the lengths of a uSID block and of one uSID, in bytes.
struct SidLayout {
  std::size_t block = 4;
  std::size_t sid = 2;
};

/// Applies transit (RFC 8754 §4.2).
SegmentPacket after_transit(SegmentPacket packet);
/// Applies End (RFC 8986 §4.1), with PSP if `pops`. The SRH must be well formed and have a segment
/// left.
SegmentPacket after_end(SegmentPacket packet, bool pops);
bool has_argument(const IpAddress& container, SidLayout layout = {});
IpAddress shifted(const IpAddress& container, SidLayout layout = {});
/// Applies uN to a container that has an argument (RFC 9800 §4.1.1).
SegmentPacket after_shift(SegmentPacket packet, SidLayout layout = {});

/// Applies the table of RFC 6040 §4.2. Returns nothing if the packet is to be dropped.
std::optional<Ecn> ecn_after_decapsulation(Ecn inner, Ecn outer);
inline constexpr std::array ecn_values{Ecn::not_ect, Ecn::ect1, Ecn::ect0, Ecn::ce};
const char* name(Ecn ecn);

/// Describes the first field that is wrong, or returns "". The DSCP and ECN bits are left to their
/// own rules.
std::string difference(const SegmentPacket& wanted, const SegmentPacket& seen);

/// Does the same for a packet that a tunnel has carried, whose hop limit is left aside too.
std::string inner_difference(Bytes wanted, Bytes seen);

/// Describes a change of the inner DSCP or ECN bits, or returns "". A headend's queue may mark CE.
std::string inner_class_difference(Bytes sent, Bytes seen);
/// Describes what is wrong with the SRH that a headend built, or returns "".
std::string srh_fault(const Srh& srh);

}  // namespace wireproof
