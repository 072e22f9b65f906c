#include "suites/recipes.h"

#include <fmt/core.h>

#include <filesystem>

#include "engine/core/link_watch.h"
#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/probes/features.h"
#include "engine/python/script_case.h"
#include "engine/streams/step_actions.h"
#include "engine/streams/throughput_search.h"
#include "engine/streams/trial.h"
#include "engine/wire/portals/script_recipe.h"
#include "engine/wire/roce/transfer_case.h"
#include "harness/base/files.h"
#include "harness/config/yaml.h"
#include "suites/built_in_files.h"
#include "suites/collectives/collectives.h"
#include "suites/mesh/mesh.h"
#include "suites/mrc/pair/pair.h"
#include "suites/mrc/resilience/plane_cases.h"
#include "suites/neighbours/neighbour_cases.h"
#include "suites/portals/portals_cases.h"
#include "suites/roce/roce_cases.h"
#include "suites/srv6/srv6_cases.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {

namespace {

template <class AnyScenario>
Case case_of(const AnyScenario& scenario, const std::function<void(CaseContext&)>& run) {
  return {.id = scenario.id,
          .title = scenario.title,
          .suite = scenario.id,
          .requirements = scenario.requirements(),
          .settings = scenario.settings.texts(),
          .run = run};
}

void run_scenario(const Scenario& scenario, CaseContext& context) {
  for (const auto& device : context.rig.testbed.devices) {
    if (device.is_switch()) context.result.devices.push_back(device.name);
  }
  if (scenario.search) return run_search(scenario, *scenario.search, context);
  run_trials(scenario, context);
}

Case make_scenario_case(const Node& document, const Settings& overrides, const Testbed* testbed) {
  if (document.find("transfers") != nullptr) return transfer_case(document, overrides, testbed);
  const auto scenario = read_scenario(document, overrides);
  if (testbed != nullptr) require_names(scenario, *testbed);
  const auto settings = read_switch_settings(scenario.needs.empty() ? Settings() : overrides);
  const auto pieces = [=](const Testbed& on) {
    return configuration_for(scenario.needs, on, settings);
  };
  const auto configured = [=](void (*body)(const Scenario&, CaseContext&)) {
    return [=](CaseContext& context) {
      configure(context, pieces(context.rig.testbed), settings.settle_time);
      body(scenario, context);
    };
  };
  auto made = case_of(scenario, with_link_watch(configured(run_scenario), true));
  made.rehearse = configured(rehearse);
  made.configuration = pieces;
  return made;
}

Recipe recipe_for(const Node& document) {
  auto copy = document;
  return {document.text_or("id", ""), document.where, Settings::take_from(copy).names(),
          [document](const Settings& overrides, const Testbed* testbed) {
            return make_scenario_case(document, overrides, testbed);
          }};
}

Recipes srv6_and_switch_cases() {
  return joined({srv6_endpoint_cases(), srv6_usid_cases(), srv6_headend_cases(),
                 srv6_tunnel_cases(), srv6_load_cases(), srv6_operations_cases(),
                 ecn_marking_cases(), ecn_buffer_cases(), pfc_pause_cases(), pfc_lossless_cases(),
                 pfc_watchdog_cases(), trimming_cases(), usid_path_cases(), ecmp_cases(),
                 placement_cases()});
}

void add_mrc_recipes(std::vector<Recipe>& recipes) {
  for (const auto& some :
       {mrc_placement_cases(), mrc_error_cases(), mrc_sack_cases(), mrc_control_cases(),
        mrc_sending_cases(), mrc_resending_cases(), mrc_window_cases(), mrc_entropy_cases()}) {
    for (const auto& test : some) {
      recipes.push_back({test.id, "a built-in case", mrc_settings().names(),
                         [test](const Settings& overrides, const Testbed*) {
                           return make_case(test, overrides);
                         }});
    }
  }
  recipes = joined({recipes, mrc_pair_cases()});
  recipes = joined({recipes, mrc_resilience_cases(), mrc_sweep_cases()});
}

}  // namespace

std::vector<Recipe> built_in_recipes() {
  std::vector<Recipe> recipes;
  const auto add_scenarios = [&](std::string_view folder) {
    for (const auto& file : suites_files()) {
      if (!file.path.starts_with(folder)) continue;
      recipes.push_back(recipe_for(parse_yaml(std::string(file.text), std::string(file.path))));
    }
  };
  for (const auto* folder : {"suites/fabric/", "suites/convergence/", "suites/upgrade/"}) {
    add_scenarios(folder);
  }
  recipes = joined({recipes, roce_responder_cases(), roce_requester_cases()});
  add_scenarios("suites/roce/pair/");
  add_scenarios("suites/srv6/");
  recipes = joined({recipes, srv6_and_switch_cases()});
  add_mrc_recipes(recipes);
  recipes = joined({recipes, portals_semantics_cases(), portals_wire_cases()});
  recipes = joined({recipes, portals_fabric_cases()});
  add_scenarios("suites/neighbours/");
  recipes = joined({recipes, tap_cases()});
  recipes = joined(
      {recipes, all_reduce_cases(), collective_cases(), nic_collective_cases(), mesh_cases()});
  return recipes;
}

Recipe recipe_in_file(const std::string& path) {
  if (path.ends_with(".portals")) return portals_file_recipe(path);
  if (!path.ends_with(".py")) return recipe_for(load_yaml(path));
  const auto id = "script/" + std::filesystem::path(path).stem().string();
  return script_recipe(
      {.id = id, .title = path, .source = read_file(path, largest_yaml_file), .path = path});
}

}  // namespace wireproof
