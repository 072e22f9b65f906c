#pragma once

#include "engine/wire/portals/portals_pair.h"

namespace wireproof {

/// A case that is written as Portals calls. docs/portals.md has the grammar.
struct PortalsScript {
  std::string id;
  std::string title;  ///< If it is empty, the title is the comment on the first line of the text.
  std::string path;
  std::string text;
  TesterPlays tester_plays = TesterPlays::neither;
};

/// Returns the recipe of a script. Its case lists the requirements that the calls put to the test.
/// Making the case throws InputError if the script is bad.
Recipe portals_script_recipe(const PortalsScript& script);
/// Returns the recipe of a user's script, or of the log of an earlier run. Throws InputError.
Recipe portals_file_recipe(const std::string& path);

}  // namespace wireproof
