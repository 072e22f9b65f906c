#pragma once

#include "harness/config/settings.h"
#include "harness/run/case.h"

namespace wireproof {

/// A case before it has its settings. With a testbed, the names in it must be that one's.
struct Recipe {
  std::string id;
  std::string where;
  std::vector<std::string> settings;
  std::function<Case(const Settings&, const Testbed*)> make;
};

/// In the order in which they run. A new suite is added here.
std::vector<Recipe> built_in_recipes();

/// For a scenario, a Python case or a Portals script. Throws InputError.
Recipe recipe_in_file(const std::string& path);

}  // namespace wireproof
