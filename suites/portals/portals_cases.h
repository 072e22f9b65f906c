#pragma once

#include "harness/run/case.h"

namespace wireproof {

// Each throws InputError for a bad setting.

/// With their defaults.
Settings portals_script_settings();
/// portals/semantics and portals/wire.
std::vector<Case> portals_script_cases(const Settings& overrides);
/// A user's script, or the log of an earlier run.
Case portals_script_case(const std::string& path, const Settings& overrides);

Settings portals_fabric_settings();
std::vector<Case> portals_fabric_cases(const Settings& overrides);

}  // namespace wireproof
