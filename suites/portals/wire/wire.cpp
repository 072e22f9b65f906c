#include "engine/wire/portals/script_recipe.h"
#include "suites/built_in_files.h"
#include "suites/portals/portals_cases.h"

namespace wireproof {

Recipes portals_wire_cases() {
  const std::string path = "suites/portals/wire/operations.portals";
  const auto text = embedded_text(suites_files(), path);
  return {
      portals_script_recipe(
          {.id = "portals/wire/target",
           .title = "A host serves the tester's initiator, in the Portails4 format",
           .path = path,
           .text = text,
           .tester_plays = TesterPlays::initiator}),
      portals_script_recipe({.id = "portals/wire/initiator",
                             .title = "A host uses the tester's target, in the Portails4 format",
                             .path = path,
                             .text = text,
                             .tester_plays = TesterPlays::target})};
}

}  // namespace wireproof
