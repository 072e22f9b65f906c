#pragma once

#include <memory>

#include "harness/config/testbed.h"
#include "harness/ports/port.h"

namespace wireproof {

/// Opens a `net_af_packet` port of one queue with a packet socket of its own, and without DPDK. It
/// takes none of DPDK's few port numbers and locks no memory. The interface's settings are saved in
/// `state_folder` until the port is closed. Throws TesterError.
std::unique_ptr<Port> open_packet_socket(const PortConfig& config, const Clock& clock,
                                         const std::string& state_folder);

}  // namespace wireproof
