#pragma once

#include <memory>

#include "harness/base/loop.h"
#include "harness/config/testbed.h"
#include "harness/devices/device.h"

namespace wireproof {

/// A device driven by the scripts of its profile, which its `shell` runs.
std::unique_ptr<Device> make_command_device(const DeviceConfig& config, Loop& loop);

}  // namespace wireproof
