#pragma once

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

/// What a wire between two NICs can do to a frame.
enum class Impairment { none, drop, mark, delay, reorder, duplicate, corrupt, clear_mig_req, trim };

/// An impairment with its parameters.
struct Treatment {
  Impairment action = Impairment::none;
  /// `delay` holds the frame for this long, and `duplicate` holds the copy. `reorder` waits at most
  /// this long for a later frame of the same flow.
  Duration delay{};
  /// `corrupt` spares this many bytes at the end of the IP packet, such as a pad and a CRC.
  std::size_t trailer_size = 0;
  std::size_t trim_size = 0;   ///< `trim` cuts the IP packet to this size.
  std::uint8_t trim_dscp = 0;  ///< `trim` gives the packet this DSCP.
};

/// Returns whether the impairment changes the bytes of a frame.
constexpr bool alters_frame(Impairment action) {
  return action == Impairment::mark || action == Impairment::corrupt ||
         action == Impairment::clear_mig_req || action == Impairment::trim;
}

/// Changes an Ethernet frame as the treatment says. Returns false if the frame cannot take the
/// change, as a packet that is not ECN-capable cannot take a mark.
bool alter(Buffer& frame, const Treatment& treatment);

/// Returns what a ladder diagram says of a frame that got this impairment.
const char* remark_for(Impairment action);

}  // namespace wireproof
