#pragma once

#include "harness/results/results.h"
#include "harness/run/rig.h"

namespace wireproof {

/// What a device says that it is. Throws TesterError if it does not answer.
DeviceRecord identify(Rig& rig, const DeviceConfig& device);

std::vector<DeviceRecord> identify_all(Rig& rig);

/// Adds an error for each device that no longer answers, or no longer runs what the run recorded.
void confirm_devices(Rig& rig, RunResult& run);

}  // namespace wireproof
