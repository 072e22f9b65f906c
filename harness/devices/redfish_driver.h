#pragma once

#include "harness/config/device_config.h"
#include "harness/devices/driver.h"

namespace wireproof {

/// Power control through a BMC. Throws InputError if the password cannot be read.
std::unique_ptr<Driver> make_redfish_driver(const RedfishConfig& config);

}  // namespace wireproof
