#include "harness/spec/catalogue.h"

#include <algorithm>
#include <array>

#include "harness/spec/fabric.h"

namespace wireproof {

std::string_view name(Level level) {
  constexpr std::array names{"MUST", "SHOULD", "POLICY"};
  return names.at(static_cast<std::size_t>(level));
}

std::span<const Requirement> requirements() {
  using namespace fabric;
  static constexpr std::array all{no_loss,     no_duplicates, no_corruption,  in_order,
                                  bandwidth,   throughput,    latency,        recovers,
                                  link_outage, restoration,   restart_outage, link_reused};
  return all;
}

const Requirement* find_requirement(std::string_view id) {
  const auto all = requirements();
  const auto found = std::ranges::find(all, id, &Requirement::id);
  return found == all.end() ? nullptr : &*found;
}

}  // namespace wireproof
