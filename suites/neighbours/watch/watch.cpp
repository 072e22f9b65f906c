#include "engine/wire/tap.h"
#include "suites/neighbours/neighbour_cases.h"

namespace wireproof {
namespace {

/// The rules of UB-Mesh are about a topology, and no tap can show them.
std::vector<Requirement> rules_of(const Transport& transport) {
  std::vector<Requirement> rules;
  for (const auto& rule : requirements()) {
    if (rule.id.starts_with(transport.requirements) && !rule.id.starts_with("UB-MESH"))
      rules.push_back(rule);
  }
  return rules;
}

}  // namespace

Recipes tap_cases() {
  std::vector<Suite<Tap>::Entry> cases;
  for (const auto& transport : transports()) {
    if (transport.streams == nullptr) continue;
    cases.push_back({.id = std::string("neighbours/watch/") + transport.streams->name,
                     .title = std::string("What a tap shows of ") + transport.name,
                     .requirements = rules_of(transport),
                     .script = [&transport](Tap& tap) { tap.watch(transport); }});
  }
  return Suite<Tap>::of(cases);
}

}  // namespace wireproof
