#pragma once

#include "harness/run/rig.h"

namespace wireproof {

/// Gives the rig the host's clock, DPDK ports, and devices driven by their commands.
/// Throws InputError or TesterError.
void connect_real(Rig& rig);

}  // namespace wireproof
