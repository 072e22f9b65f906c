#pragma once

#include <memory>
#include <vector>

#include "harness/config/testbed.h"
#include "harness/ports/port.h"

namespace wireproof {

/// Starts DPDK, which can be done once in a process and only after any user namespace is made.
/// Every port that will be opened must be among `ports`. Throws TesterError.
void start_dpdk(const std::vector<PortConfig>& ports, const std::vector<std::string>& eal);

/// Opens and starts a port; its link may still be down. If a Linux interface is behind it, that
/// one's settings are saved in `state_folder` until the port is closed. Throws TesterError.
std::unique_ptr<Port> open_dpdk_port(const PortConfig& config, const Clock& clock,
                                     const std::string& state_folder);

}  // namespace wireproof
