#pragma once

#include "harness/wire/ethernet/link_layers.h"
#include "harness/wire/ip/ip.h"

namespace wireproof {

/// Returns whether a datagram to RoCE's port is of another protocol. Any client may draw that port
/// for itself, and its server then answers to it.
bool is_stray_datagram(const NetworkPacket& packet, const IpPacket& ip);

/// Returns whether a packet that no checker took seems to hold RoCE or one of its neighbours, in
/// headers that cannot be opened.
bool hides_transport(const NetworkPacket& packet);

/// Returns whether the capture has cut a packet so short that its protocol cannot be told.
bool is_cut_before_transport(const NetworkPacket& packet);

}  // namespace wireproof
