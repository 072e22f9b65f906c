#pragma once

#include "harness/config/node.h"

namespace wireproof {

inline constexpr std::size_t largest_yaml_file = 1 << 20;

/// Reads one YAML document, with aliases and `<<` expanded. `source` names it in messages.
/// Throws InputError for bad syntax, a repeated key, or a document past the limits.
Node parse_yaml(const std::string& text, const std::string& source);

Node load_yaml(const std::string& path);

/// Counts what a document grows to as aliases and settings are expanded.
class ExpansionBudget {
 public:
  /// Charges for `node` and all below it, placed at `depth`. Refuses `place` past the limits.
  void charge(const Node& node, std::size_t depth, const Node& place);

 private:
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace wireproof
