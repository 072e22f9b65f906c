#include <fmt/core.h>

#include <filesystem>
#include <fstream>

#include "cli/check/file_checks.h"
#include "cli/commands.h"
#include "cli/gating.h"
#include "cli/results_folder.h"
#include "harness/run/runner.h"
#include "reports/folder.h"
#include "reports/terminal.h"

namespace wireproof {
namespace {

constexpr std::size_t largest_log = 256 << 20;

/// Every capture has a zero byte in its header, and no log has one there.
bool is_text_file(const std::string& path) {
  std::error_code ignored;
  std::string start(32, ' ');
  return path != "-" && std::filesystem::is_regular_file(path, ignored) &&
         std::ifstream(path).read(start.data(), std::ssize(start)) &&
         start.find('\0') == std::string::npos;
}

class FileJudge {
 public:
  explicit FileJudge(const CheckArguments& arguments)
      : run(begin_run(arguments.command_line)),
        arguments_(arguments),
        settings_(Settings::from_options(arguments.settings)),
        facts_(read_capture_settings(settings_)) {
    run.testbed = run.evidence = "capture";
  }

  RunResult run;
  std::vector<Evidence> evidence;

  void judge(const std::string& path) {
    if (path.ends_with(".portals"))
      return add({path}, [&](CaseResult& result) { check_portals_log(path, result); });
    if (!is_text_file(path))
      return add({path}, [&](CaseResult& result) {
        check_capture(path, facts_, result, evidence.back(), run.totals);
      });
    const auto benchmarks = read_benchmarks(read_file(path, largest_log), path);
    if (benchmarks.empty())
      throw InputError(
          path +
          ": it is no capture, and no output of nccl-tests, rccl-tests, hccl_test or perftest");
    for (const auto& benchmark : benchmarks)
      add({path},
          [&](CaseResult& result) { judge_benchmark(benchmark, facts_.benchmark, result); });
  }

  void judge_hop(const std::string& before, const std::string& after) {
    add({"--hop", before, after},
        [&](CaseResult& result) { check_hop(before, after, result, evidence.back(), run.totals); });
  }

 private:
  /// `words` name it on a command line, and end with its file.
  void add(std::vector<std::string> words, const std::function<void(CaseResult&)>& check) {
    const auto path = words.back();
    words.insert(words.begin(), {"wireproof", "check"});
    for (const auto& setting : arguments_.settings) words.insert(words.end(), {"--set", setting});
    const auto name =
        path == "-" ? "standard-input" : std::filesystem::path(path).filename().string();
    auto& result = run.cases.emplace_back(CaseResult{.id = "capture/" + name.substr(0, 200),
                                                     .title = path,
                                                     .settings = settings_.texts(),
                                                     .capture_file = path,
                                                     .rerun = shell_command(words)});
    evidence.emplace_back();
    const auto start = std::chrono::steady_clock::now();
    check(result);
    result.duration = to_seconds(std::chrono::steady_clock::now() - start);
    const auto id = result.id;
    for (int n = 2; !ids_.insert(result.id).second; ++n) result.id = fmt::format("{}-{}", id, n);
    say(case_lines(result) + note_lines(result));
  }

  const CheckArguments& arguments_;
  Settings settings_;
  CaptureFacts facts_;
  std::set<std::string> ids_;
};

}  // namespace

int check_command(const CheckArguments& arguments) {
  const auto& files = arguments.files;
  if (arguments.hop && (files.size() % 2 != 0 || !arguments.settings.empty())) {
    throw InputError("--hop takes files in pairs, BEFORE AFTER, and no settings");
  }
  const Gating gating(arguments.gate);
  FileJudge judge(arguments);
  for (std::size_t i = 0; i < files.size(); i += arguments.hop ? 2 : 1)
    arguments.hop ? judge.judge_hop(files[i], files[i + 1]) : judge.judge(files[i]);

  auto& run = judge.run;
  const auto folder = make_results_folder(arguments.gate.out);
  for (std::size_t i = 0; i < judge.evidence.size(); ++i)
    save_evidence(judge.evidence[i], folder, 0s, run.cases[i]);
  gating.judge(run);
  write_reports(run, folder);
  say(summary_lines(run, folder + "/report.html"));
  return run.exit_status();
}

}  // namespace wireproof
