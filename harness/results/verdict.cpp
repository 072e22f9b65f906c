#include "harness/results/verdict.h"

#include <algorithm>
#include <array>

namespace wireproof {
namespace {

constexpr std::array<std::string_view, 6> names{"skip",         "pass",  "warn",
                                                "inconclusive", "error", "fail"};

}  // namespace

std::string_view name(Verdict verdict) { return names.at(static_cast<std::size_t>(verdict)); }

std::optional<Verdict> verdict_named(std::string_view text) {
  const auto* found = std::ranges::find(names, text);
  if (found == names.end()) return std::nullopt;
  return static_cast<Verdict>(found - names.begin());
}

}  // namespace wireproof
