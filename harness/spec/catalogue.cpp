#include "harness/spec/catalogue.h"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/spec/fabric.h"
#include "harness/spec/mrc.h"
#include "harness/spec/planes.h"
#include "harness/spec/roce.h"
#include "harness/spec/srv6.h"
#include "harness/spec/switching.h"

namespace wireproof {

std::string_view name(Level level) {
  constexpr std::array names{"MUST", "SHOULD", "POLICY", "MAY"};
  return names.at(static_cast<std::size_t>(level));
}

std::span<const Requirement> requirements() {
  static const auto all = [] {
    std::vector<Requirement> joined(fabric::all.begin(), fabric::all.end());
    joined.insert(joined.end(), roce::all.begin(), roce::all.end());
    joined.insert(joined.end(), switching::all.begin(), switching::all.end());
    joined.insert(joined.end(), srv6::all.begin(), srv6::all.end());
    joined.insert(joined.end(), mrc::all.begin(), mrc::all.end());
    joined.insert(joined.end(), planes::all.begin(), planes::all.end());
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
