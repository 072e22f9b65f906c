#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes portals_semantics_cases();
Recipes portals_wire_cases();

Settings portals_fabric_settings();
std::vector<Case> portals_fabric_cases(const Settings& overrides);

}  // namespace wireproof
