#pragma once

#include <span>
#include <string_view>

namespace wireproof {

enum class Level {
  must,    ///< A breach fails.
  should,  ///< A breach warns, unless the requirement is vital.
  policy,  ///< A breach of the operator's limit or configuration fails.
  may,     ///< It is only observed.
};

std::string_view name(Level level);

struct Requirement {
  std::string_view id;
  Level level;
  std::string_view clause;  ///< It says where the rule or its method comes from.
  std::string_view text;
  /// No operator would ship a device that breaks this SHOULD, so a breach fails as a MUST's does.
  bool is_vital = false;
};

/// Returns this SHOULD as a vital one. The catalogue keeps the specification's word for it.
constexpr Requirement vital(Requirement requirement) {
  requirement.is_vital = true;
  return requirement;
}

struct Specification {
  std::string_view name;
  std::span<const Requirement> requirements;
};

std::span<const Specification> specifications();
/// Returns the requirements of all the specifications.
std::span<const Requirement> requirements();

/// Returns whether a user's own script made this id up. Such a requirement is a MUST.
inline bool is_site_requirement(std::string_view id) { return id.starts_with("SITE-"); }

/// Returns null for an unknown id.
const Requirement* find_requirement(std::string_view id);

}  // namespace wireproof
