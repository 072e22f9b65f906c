#include <fmt/core.h>

#include <filesystem>
#include <random>

#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/results_folder.h"
#include "fixtures/labs/lab.h"
#include "fixtures/model/model_rig.h"
#include "harness/base/nearest.h"
#include "harness/base/signals.h"
#include "harness/run/runner.h"
#include "reports/folder.h"
#include "reports/terminal.h"
#include "reports/text.h"
#include "suites/selection.h"

namespace wireproof {
namespace {

/// Shows progress, and keeps the reports on disk up to date.
class Reporter final : public RunObserver {
 public:
  Reporter(const RunResult& run, std::string folder) : run_(run), folder_(std::move(folder)) {}

  void case_started(const CaseResult& result) override {
    say(printable(fmt::format("[{}/{}] {}\n", ++started_, run_.cases.size(), result.id)));
  }
  void progress(const std::string& text) override { say(printable("    " + text + "\n")); }
  void case_finished(const CaseResult& result) override {
    say(case_lines(result));
    write_reports(run_, folder_);
  }

 private:
  const RunResult& run_;
  std::string folder_;
  std::size_t started_ = 0;
};

bool is_model(const Testbed& testbed) { return testbed.evidence == "model"; }

/// A limit with a misspelt name would go unjudged, so every setting must be one that is used.
void require_known(const Settings& options, const Testbed& testbed, std::set<std::string> known) {
  known.insert(testbed.own_settings.begin(), testbed.own_settings.end());
  for (const auto& name : testbed.settings.names()) {
    if (name.starts_with("site.") || name.starts_with("lab.")) known.insert(name);
  }
  for (const auto& name : model_settings()) {
    if (is_model(testbed)) known.insert(name);
  }
  const auto given = testbed.settings.merged_with(options);
  for (const auto& [name, value] : given.values()) {
    if (known.contains(name)) continue;
    value.refuse("no case has this setting" + nearest_hint(name, {known.begin(), known.end()}));
  }
}

std::string rerun_command(const RunArguments& arguments, const Case& test, std::uint32_t seed) {
  std::vector<std::string> words{"wireproof", "run", test.suite, "--testbed", arguments.testbed};
  for (const auto& setting : arguments.settings) words.insert(words.end(), {"--set", setting});
  for (const auto& defect : arguments.defects) words.insert(words.end(), {"--defect", defect});
  words.insert(words.end(), {"--seed", std::to_string(seed)});
  return shell_command(words);
}

/// A software lab is built first, and known from then on by the file that it writes.
void connect_testbed(Rig& rig, const std::string& name, const Settings& options) {
  if (const auto built_in = built_in_testbed(name)) {
    say("Building " + name + "\n");
    rig.testbed = load_testbed(enter_lab(*built_in, rig.testbed.settings), options);
  }
  connect_real(rig);
}

}  // namespace

int run_command(const RunArguments& arguments) {
  const auto options = Settings::from_options(arguments.settings);
  Rig rig{load_testbed(arguments.testbed, options)};
  rig.testbed.settings = rig.testbed.settings.merged_with(options);
  auto [cases, known_settings] = select_cases(arguments.suites, rig.testbed);
  require_known(options, load_testbed(arguments.testbed, {}), known_settings);
  if (is_model(rig.testbed)) {
    connect_model(rig, arguments.defects);
  } else if (!arguments.defects.empty()) {
    throw InputError("--defect needs a model testbed, and " + rig.testbed.name + " is not one");
  }

  auto run = begin_run(arguments.command_line);
  run.testbed = rig.testbed.name;
  run.evidence = rig.testbed.evidence;
  run.seed = arguments.seed.value_or(is_model(rig.testbed) ? 1 : std::random_device()());
  for (auto& test : cases) test.rerun = rerun_command(arguments, test, run.seed);
  const auto folder = make_results_folder(arguments.out);
  list_as_not_run(cases, "the run did not get this far", run);
  write_reports(run, folder);
  try {
    if (!is_model(rig.testbed)) connect_testbed(rig, arguments.testbed, options);
  } catch (const std::runtime_error& error) {
    list_as_not_run(cases, error.what(), run);
    write_reports(run, folder);
    throw;
  }

  catch_stop_signals();
  Reporter reporter(run, folder);
  run_cases(cases, rig, {folder, arguments.capture}, reporter, run);
  write_reports(run, folder);
  say(summary_lines(run, folder + "/report.html"));
  return run.exit_status();
}

}  // namespace wireproof
