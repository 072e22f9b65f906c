#pragma once

#include "engine/core/suite.h"

namespace wireproof {

/// In the order in which they run. A new suite is added here.
std::vector<Recipe> built_in_recipes();

/// For a scenario, a Python case or a Portals script. Throws InputError.
Recipe recipe_in_file(const std::string& path);

}  // namespace wireproof
