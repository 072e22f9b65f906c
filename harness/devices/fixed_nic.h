#pragma once

#include <memory>

#include "harness/base/loop.h"
#include "harness/config/device_config.h"
#include "harness/devices/nic.h"

namespace wireproof {

/// An MRC endpoint with no agent: one queue pair whose numbers the testbed gives, and commands that
/// run it. What only a host could tell throws Unsupported.
std::unique_ptr<Nic> make_fixed_nic(const DeviceConfig& device, Loop& loop);

}  // namespace wireproof
