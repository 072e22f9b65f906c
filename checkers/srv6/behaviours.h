#pragma once

#include <string>

#include "harness/wire/srv6/srv6.h"

namespace wireproof {

// What a node must make of a packet, and how what it made differs.

/// The lengths of a uSID block and of one uSID, in bytes.
struct SidLayout {
  std::size_t block = 4;
  std::size_t sid = 2;
};

SegmentPacket after_transit(SegmentPacket packet);
/// The packet must have a well-formed SRH with a segment left.
SegmentPacket after_end(SegmentPacket packet, bool pops);
bool has_argument(const IpAddress& container, SidLayout layout = {});
IpAddress shifted(const IpAddress& container, SidLayout layout = {});
SegmentPacket after_shift(SegmentPacket packet, SidLayout layout = {});

/// The table of RFC 6040 §4.2. Nothing if the packet is to be dropped.
std::optional<Ecn> ecn_after_decapsulation(Ecn inner, Ecn outer);
const char* name(Ecn ecn);

/// The first field that is not as it should be, or "". The DSCP and ECN bits are left to their own
/// rules.
std::string difference(const SegmentPacket& wanted, const SegmentPacket& seen);

/// The same for a packet that a tunnel has carried, whose hop limit is left aside too.
std::string inner_difference(Bytes wanted, Bytes seen);

/// A headend leaves the inner DSCP and ECN bits alone, though its queue may mark.
std::string inner_class_difference(Bytes sent, Bytes seen);
/// What is wrong with the SRH that a headend built, or "".
std::string srh_fault(const Srh& srh);

}  // namespace wireproof
