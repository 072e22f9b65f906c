#pragma once

#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

/// Says how far a packet is to be opened.
enum class Depth {
  mirrors,  ///< Only ERSPAN, Ethernet in GRE and TZSP are taken off, which leaves what was
            ///< mirrored.
  tunnels,  ///< So are VXLAN, Geneve, GRE, IP-in-IP, MPLS and SRv6.
};

/// Replaces a packet by the innermost one that it carries. Returns false if it ends within a
/// tunnel's headers. A header that is not understood stays on.
bool open_tunnels(NetworkPacket& packet, Depth depth = Depth::tunnels);

/// Returns the innermost packet of a frame, or nothing if the frame ends before that.
std::optional<NetworkPacket> unwrap(LinkType link, Bytes frame, Depth depth = Depth::tunnels);

}  // namespace wireproof
