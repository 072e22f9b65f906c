#include "suites/selection.h"

#include <fmt/core.h>

#include <filesystem>

#include "harness/base/embedded.h"
#include "harness/base/nearest.h"
#include "harness/config/yaml.h"
#include "suites/throughput_search.h"
#include "suites/trial.h"

namespace wireproof {

EmbeddedFiles suites_files();

namespace {

/// `suite` is what names it on a command line.
Case make_case(const Scenario& scenario, const std::string& suite) {
  return {.id = scenario.id,
          .title = scenario.title,
          .suite = suite,
          .requirements = scenario.requirements(),
          .settings = scenario.settings.texts(),
          .run = [scenario](CaseContext& context) {
            if (scenario.search) return run_search(scenario, *scenario.search, context);
            run_trials(scenario, context);
          }};
}

Node parse(const EmbeddedFile& file) {
  return parse_yaml(std::string(file.text), std::string(file.path));
}

bool names(std::string suite, const std::string& id) {
  if (suite.ends_with('/')) suite.pop_back();
  return id == suite || id.starts_with(suite + "/");
}

class Selector {
 public:
  explicit Selector(const Testbed& testbed) : testbed_(testbed) {
    for (const auto& file : suites_files()) {
      auto document = parse(file);
      built_in_.push_back(document);
      learn(Settings::take_from(document));
    }
  }

  void add(const std::string& suite) {
    bool matched = false;
    std::vector<std::string> ids;
    for (const auto& document : built_in_) {
      const auto& id = document["id"].text;
      ids.insert(ids.end(), {id, id.substr(0, id.find('/'))});
      if (!names(suite, id)) continue;
      add(read_scenario(document, testbed_.settings), id);
      matched = true;
    }
    if (matched) return;
    std::error_code ignored;
    if (suite.find('.') == std::string::npos && !std::filesystem::exists(suite, ignored)) {
      throw InputError(
          fmt::format("no case or file is called '{}'{}", suite, nearest_hint(suite, ids)));
    }
    const auto scenario = read_scenario(load_yaml(suite), testbed_.settings);
    require_names(scenario, testbed_);
    add(scenario, suite);
  }

  Selection selection;

 private:
  void learn(const Settings& settings) {
    for (const auto& name : settings.names()) selection.known_settings.insert(name);
  }

  void add(const Scenario& scenario, const std::string& suite) {
    const auto [first, is_new] = sources_.emplace(scenario.id, scenario.where);
    if (is_new) {
      learn(scenario.settings);
      selection.cases.push_back(make_case(scenario, suite));
    } else if (first->second != scenario.where) {
      throw InputError(fmt::format("{}: the id {} is also that of {}", scenario.where, scenario.id,
                                   first->second));
    }
  }

  const Testbed& testbed_;
  std::vector<Node> built_in_;
  std::map<std::string, std::string> sources_;
};

}  // namespace

std::vector<Case> built_in_cases() {
  std::vector<Case> cases;
  for (const auto& file : suites_files()) {
    const auto scenario = read_scenario(parse(file), {});
    cases.push_back(make_case(scenario, scenario.id));
  }
  return cases;
}

Selection select_cases(const std::vector<std::string>& suites, const Testbed& testbed) {
  Selector selector(testbed);
  for (const auto& suite : suites) selector.add(suite);
  return std::move(selector.selection);
}

}  // namespace wireproof
