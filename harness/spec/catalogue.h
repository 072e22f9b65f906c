#pragma once

#include <span>
#include <string_view>

namespace wireproof {

enum class Level {
  must,    ///< a breach fails
  should,  ///< a breach warns
  policy,  ///< a breach of the value that the operator declared fails
  may,     ///< is only observed
};

std::string_view name(Level level);

struct Requirement {
  std::string_view id;
  Level level;
  std::string_view clause;  ///< where the rule or its method comes from
  std::string_view text;
};

struct Specification {
  std::string_view name;
  std::span<const Requirement> requirements;
};

std::span<const Specification> specifications();
/// Those of all the specifications.
std::span<const Requirement> requirements();

/// The id of a requirement that a user's own script makes up. It is a MUST.
inline bool is_site_requirement(std::string_view id) { return id.starts_with("SITE-"); }

/// Null for an unknown id.
const Requirement* find_requirement(std::string_view id);

}  // namespace wireproof
