#pragma once

#include <set>

#include "harness/config/testbed.h"
#include "harness/run/case.h"

namespace wireproof {

/// Every built-in case, with its own settings.
std::vector<Case> built_in_cases();

struct Selection {
  std::vector<Case> cases;
  /// The settings of these cases and of all the built-in ones.
  std::set<std::string> known_settings;
  /// It holds the ids of the cases that were named by their whole id, or by their file.
  std::set<std::string> named_in_full;
  /// For each setting, it holds the ids of the selected cases that use it.
  std::map<std::string, std::set<std::string>> users_of_setting;
};

/// The cases that `suites` name, in that order and each once. A suite is a case id, a prefix of one
/// up to a slash, or a scenario file. They take the testbed's settings. Throws InputError if one
/// names no case, or a file names what the testbed lacks.
Selection select_cases(const std::vector<std::string>& suites, const Testbed& testbed);

}  // namespace wireproof
