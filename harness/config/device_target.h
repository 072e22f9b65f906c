#pragma once

#include <set>
#include <string>
#include <vector>

#include "harness/config/device_config.h"
#include "harness/config/node.h"

namespace wireproof {

/// Returns what decides which device the entry `node` of a testbed reaches.
DeviceTarget read_target(const Node& node, const DeviceConfig& device);

/// Adds a command that runs on the tester's host.
void add_local_command(DeviceTarget& target, const std::vector<std::string>& command);
void add_hook(DeviceTarget& target, const Scripts& hook, const std::string& device);

/// Returns the names that a script reads as $name or ${name}.
std::set<std::string> variables_in(const std::string& script);

}  // namespace wireproof
