#include "cli/selection.h"

#include <fmt/format.h>

#include <filesystem>

#include "harness/base/nearest.h"
#include "suites/recipes.h"

namespace wireproof {
namespace {

bool names(std::string suite, const std::string& id) {
  if (suite.ends_with('/')) suite.pop_back();
  return id == suite || id.starts_with(suite + "/");
}

class Selector {
 public:
  explicit Selector(const Testbed& testbed) : testbed_(testbed) {
    for (const auto& recipe : built_in_) learn(recipe);
  }

  void add(const std::string& suite) {
    bool matched = false;
    std::vector<std::string> ids;
    for (const auto& recipe : built_in_) {
      const auto& id = recipe.id;
      ids.insert(ids.end(), {id, id.substr(0, id.find('/')), id.substr(0, id.rfind('/'))});
      if (!names(suite, id)) continue;
      add(recipe, recipe.make(testbed_.settings, nullptr));
      matched = true;
    }
    if (matched) return;
    std::error_code ignored;
    if (suite.find('.') == std::string::npos && !std::filesystem::exists(suite, ignored)) {
      throw InputError(
          fmt::format("no case or file is called '{}'{}", suite, nearest_hint(suite, ids)));
    }
    const auto recipe = recipe_in_file(suite);
    auto made = recipe.make(testbed_.settings, &testbed_);
    made.suite = suite;
    learn(recipe);
    add(recipe, made);
  }

  Selection selection;

 private:
  void learn(const Recipe& recipe) {
    selection.known_settings.insert(recipe.settings.begin(), recipe.settings.end());
  }

  void add(const Recipe& recipe, const Case& made) {
    const auto [first, is_new] = sources_.emplace(made.id, recipe.where);
    if (is_new) {
      selection.cases.push_back(made);
    } else if (first->second != recipe.where) {
      throw InputError(
          fmt::format("{}: the id {} is also that of {}", recipe.where, made.id, first->second));
    }
  }

  const Testbed& testbed_;
  std::vector<Recipe> built_in_ = built_in_recipes();
  std::map<std::string, std::string> sources_;
};

}  // namespace

std::vector<Case> built_in_cases() {
  std::vector<Case> cases;
  for (const auto& recipe : built_in_recipes()) cases.push_back(recipe.make({}, nullptr));
  return cases;
}

Selection select_cases(const std::vector<std::string>& suites, const Testbed& testbed) {
  Selector selector(testbed);
  for (const auto& suite : suites) selector.add(suite);
  return std::move(selector.selection);
}

}  // namespace wireproof
