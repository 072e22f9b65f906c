#pragma once

#include "harness/config/device_config.h"
#include "harness/devices/driver.h"

namespace wireproof {

/// Runs scripts in their shell, which reads them from its standard input. Given an `interface`, it
/// serves that one alone. Throws InputError if a secret cannot be read.
std::unique_ptr<Driver> make_shell_driver(const std::string& device, Scripts scripts,
                                          const std::string& interface = "");

}  // namespace wireproof
