#pragma once

#include "harness/config/testbed.h"

namespace wireproof {

/// Adds the ports, switches and links that a model's `topology` describes. Each starts as a copy of
/// `port` or `device`. Throws InputError.
void add_topology(Testbed& testbed, const Node& topology, const PortConfig& port,
                  const DeviceConfig& device);

}  // namespace wireproof
