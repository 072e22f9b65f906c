#pragma once

#include <memory>

#include "harness/base/loop.h"
#include "harness/config/testbed.h"
#include "harness/devices/nic.h"

namespace wireproof {

/// A NIC reached through the verbs agent on its host, which is contacted on first use.
std::unique_ptr<Nic> make_agent_nic(const DeviceConfig& device, const NicConfig& config,
                                    Loop& loop);

}  // namespace wireproof
