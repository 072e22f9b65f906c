#pragma once

#include "harness/run/host_calls.h"

namespace wireproof {

/// Gives the leader's rig a stand-in for each port of another tester host, whose worker must have
/// opened it. A stand-in tells the port's address, link and losses, and relays the single frames of
/// its `probe_queue`. Its `queue` throws Unsupported, since the relay is far too slow for more.
void add_remote_ports(Rig& rig);

/// Lets the leader reach this worker's ports.
void offer_ports(HostServices& services, Rig& rig);

}  // namespace wireproof
