#pragma once

#include "harness/config/testbed.h"

namespace wireproof {

/// The switches and links that a `topology` describes. Throws InputError.
Topology read_topology(const Node& topology);

/// Gives a model the ports, switches and links of its topology. Each starts as a copy of `port` or
/// `device`. Throws InputError.
void add_topology(Testbed& testbed, const Node& topology, const PortConfig& port,
                  const DeviceConfig& device);

/// How the declared links and ports differ from the topology, a line for each.
std::vector<std::string> cabling_differences(const Testbed& testbed);

}  // namespace wireproof
