#include "harness/spec/catalogue.h"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/spec/fabric.h"
#include "harness/spec/roce.h"

namespace wireproof {

std::string_view name(Level level) {
  constexpr std::array names{"MUST", "SHOULD", "POLICY"};
  return names.at(static_cast<std::size_t>(level));
}

std::span<const Requirement> requirements() {
  static const auto all = [] {
    std::vector<Requirement> joined(fabric::all.begin(), fabric::all.end());
    joined.insert(joined.end(), roce::all.begin(), roce::all.end());
    return joined;
  }();
  return all;
}

const Requirement* find_requirement(std::string_view id) {
  const auto all = requirements();
  const auto found = std::ranges::find(all, id, &Requirement::id);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace wireproof
