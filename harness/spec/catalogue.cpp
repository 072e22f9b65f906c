#include "harness/spec/catalogue.h"

#include <algorithm>
#include <array>
#include <vector>

#include "harness/spec/collectives.h"
#include "harness/spec/fabric.h"
#include "harness/spec/mrc.h"
#include "harness/spec/neighbours.h"
#include "harness/spec/planes.h"
#include "harness/spec/portals.h"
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
    std::vector<Requirement> joined;
    for (const std::span<const Requirement> some :
         std::initializer_list<std::span<const Requirement>>{
             fabric::all, roce::all, switching::all, srv6::all, mrc::all, planes::all, portals::all,
             uet::all, veroce::all, ub::all, collectives::all}) {
      joined.insert(joined.end(), some.begin(), some.end());
    }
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
