#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes portals_semantics_cases();
Recipes portals_wire_cases();
Recipes portals_fabric_cases();

}  // namespace wireproof
