#include <fmt/core.h>

#include <filesystem>
#include <set>

#include "cli/commands.h"
#include "cli/results_folder.h"
#include "harness/run/runner.h"
#include "reports/folder.h"
#include "reports/terminal.h"
#include "suites/capture_check.h"

namespace wireproof {
namespace {

/// "capture/NAME", with a number if an earlier file has the same name.
std::string case_id(const std::string& path, std::set<std::string>& taken) {
  auto name = path == "-" ? "standard-input" : std::filesystem::path(path).filename().string();
  name.resize(std::min<std::size_t>(name.size(), 200));
  auto id = "capture/" + name;
  for (int n = 2; !taken.insert(id).second; ++n) id = fmt::format("capture/{}-{}", name, n);
  return id;
}

}  // namespace

int check_command(const CheckArguments& arguments) {
  const auto settings = Settings::from_options(arguments.settings);
  const auto facts = read_capture_settings(settings);
  auto run = begin_run(arguments.command_line);
  run.testbed = run.evidence = "capture";
  std::vector<Evidence> evidence;
  std::set<std::string> ids;
  const auto& files = arguments.files;
  if (arguments.hop && (files.size() % 2 != 0 || !arguments.settings.empty())) {
    throw InputError("--hop takes files in pairs, BEFORE AFTER, and no settings");
  }
  for (std::size_t i = arguments.hop ? 1 : 0; i < files.size(); i += arguments.hop ? 2 : 1) {
    const auto& path = files[i];
    std::vector<std::string> again{"wireproof", "check", path};
    if (arguments.hop) again.insert(again.begin() + 2, {"--hop", files[i - 1]});
    for (const auto& setting : arguments.settings) again.insert(again.end(), {"--set", setting});
    auto& result = run.cases.emplace_back(CaseResult{.id = case_id(path, ids),
                                                     .title = path,
                                                     .settings = settings.texts(),
                                                     .capture_file = path,
                                                     .rerun = shell_command(again)});
    const auto start = std::chrono::steady_clock::now();
    if (arguments.hop) {
      check_hop(files[i - 1], path, result, evidence.emplace_back(), run.totals);
    } else {
      check_capture(path, facts, result, evidence.emplace_back(), run.totals);
    }
    result.duration = to_seconds(std::chrono::steady_clock::now() - start);
    say(case_lines(result) + note_lines(result));
  }
  const auto folder = make_results_folder(arguments.out);
  for (std::size_t i = 0; i < evidence.size(); ++i)
    save_evidence(evidence[i], folder, 0s, run.cases[i]);
  write_reports(run, folder);
  say(summary_lines(run, folder + "/report.html"));
  return run.exit_status();
}

}  // namespace wireproof
