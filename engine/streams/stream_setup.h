#pragma once

#include "engine/streams/scenario.h"
#include "harness/run/case.h"

namespace wireproof {

/// A scenario's stream, bound to the ports of a testbed.
struct BoundStream {
  const PortConfig* from = nullptr;
  const PortConfig* to = nullptr;
  BitRate line_rate;
  StreamPlan plan;       ///< still without an id, a seed, phases and a start
  std::size_t spec = 0;  ///< It is the place of its StreamSpec in the list that was bound.
};

/// Throws Unsupported if the port lacks the address or the MTU for such packets.
void require_port(const PortConfig& port, const StreamFormat& format);

/// Throws Unsupported if the testbed lacks a port, an address or the MTU. It sends nothing.
void require_ports(const std::vector<StreamSpec>& streams, const Testbed& testbed);

/// Waits for the ports' links and finds the next hops. Throws Inconclusive if that fails, or if a
/// port is asked for more than its line rate.
std::vector<BoundStream> bind_streams(const std::vector<StreamSpec>& streams, const Rig& rig);

}  // namespace wireproof
