#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <optional>

#include "cli/check/file_checks.h"
#include "cli/commands.h"
#include "cli/gating.h"
#include "cli/request_checks.h"
#include "cli/results_folder.h"
#include "harness/results/case_outcome.h"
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

/// One thing to judge: a capture, a log, or with --hop a pair of captures.
struct Input {
  std::vector<std::string> words;  ///< They name it on a command line, and end with its file.
  BenchmarkRuns benchmarks;        ///< These are the runs in it, if it is a benchmark's log.
  std::string error;               ///< It says why the log cannot be read.
};

Input read_input(const std::string& path) {
  Input input{{path}};
  if (path.ends_with(".portals") || !is_text_file(path)) return input;
  try {
    input.benchmarks = read_benchmarks(read_log(path, largest_log), path);
    if (input.benchmarks.empty()) {
      input.error = path +
                    ": it is no capture, and no output of nccl-tests, rccl-tests, "
                    "hccl_test or perftest";
    }
  } catch (const InputError& error) {
    input.error = error.what();
  }
  return input;
}

std::vector<Input> read_inputs(const CheckArguments& arguments) {
  const auto& files = arguments.files;
  if (arguments.hop && (files.size() % 2 != 0 || !arguments.settings.empty()))
    throw InputError("--hop takes files in pairs, BEFORE AFTER, and no settings");
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < files.size(); i += arguments.hop ? 2 : 1)
    inputs.push_back(arguments.hop ? Input{{"--hop", files[i], files[i + 1]}}
                                   : read_input(files[i]));
  return inputs;
}

/// A log that was cut before its first row could have been for either of perftest's limits.
bool uses_limit(const BenchmarkRun& benchmark, const std::string& limit) {
  if (benchmark.tool != BenchmarkRun::Tool::perftest) return limit == "min-busbw";
  if (benchmark.cells.empty()) return limit != "min-busbw";
  return limit == (benchmark.cells.front().algbw ? "min-bandwidth" : "max-latency");
}

void require_limits_used(const std::vector<Node>& limits, const std::vector<Input>& inputs) {
  for (const auto& limit : limits) {
    const auto may_use_it = [&](const Input& input) {
      const auto uses_it = [&](const BenchmarkRun& run) { return uses_limit(run, limit.key); };
      return !input.error.empty() || std::ranges::any_of(input.benchmarks, uses_it);
    };
    if (std::ranges::none_of(inputs, may_use_it))
      limit.refuse("none of the files is a log that this limit is for, so it would judge nothing");
  }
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
  std::vector<std::string> unreadable;  ///< It says why, for each input that could not be read.

  void judge(const Input& input) {
    for (const auto& benchmark : input.benchmarks)
      add(input, [&](CaseResult& result) { judge_benchmark(benchmark, facts_.benchmark, result); });
    if (input.benchmarks.empty())
      add(input, [&](CaseResult& result) { judge_file(input, result); });
  }

 private:
  void judge_file(const Input& input, CaseResult& result) {
    const auto& path = input.words.back();
    if (!input.error.empty()) throw InputError(input.error);
    if (arguments_.hop) {
      check_hop(input.words[1], path, result, evidence.back(), run.totals);
    } else if (path.ends_with(".portals")) {
      check_portals_log(path, result);
    } else {
      check_capture(path, facts_, result, evidence.back(), run.totals);
    }
  }

  void add(const Input& input, const std::function<void(CaseResult&)>& check) {
    auto words = input.words;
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
    try {
      check(result);
    } catch (const InputError& error) {
      unreadable.emplace_back(error.what());
      result.conclude(Verdict::error, error.what());
    }
    settle_case(result);
    result.duration = to_seconds(std::chrono::steady_clock::now() - start);
    const auto id = result.id;
    while (!ids_.insert(result.id).second) result.id = fmt::format("{}-{}", id, 2 + repeats_[id]++);
    // The error of a lone file ends the command, and is printed then.
    const bool is_lone = arguments_.files.size() == (arguments_.hop ? 2U : 1U);
    if (!is_lone || unreadable.empty()) say(case_lines(result) + note_lines(result));
  }

  const CheckArguments& arguments_;
  Settings settings_;
  CaptureFacts facts_;
  std::set<std::string> ids_;
  std::map<std::string, std::size_t> repeats_;  ///< It counts the repeats of each id.
};

}  // namespace

int check_command(const CheckArguments& arguments) {
  const Gating gating(arguments.gate);
  FileJudge judge(arguments);
  // A named folder is taken first, so that no other command puts its results there meanwhile. A new
  // one is made only once there is something to put in it.
  std::optional<ResultsFolder> held;
  if (!arguments.gate.out.empty()) held.emplace(arguments.gate.out);
  const auto inputs = read_inputs(arguments);
  require_limits_used(limits_given(arguments.settings), inputs);
  for (const auto& input : inputs) judge.judge(input);
  auto& run = judge.run;
  if (judge.unreadable.size() == run.cases.size()) throw InputError(judge.unreadable.front());

  const auto& folder = held ? *held : held.emplace("");
  remove_reports(folder.path());
  for (std::size_t i = 0; i < judge.evidence.size(); ++i) {
    try {
      save_evidence(judge.evidence[i], folder.path(), 0s, run.cases[i]);
    } catch (const TesterError& error) {
      run.checks.push_back({"run/saved/" + run.cases[i].id, Verdict::error, error.what()});
    }
  }
  gating.judge(run);
  std::ranges::move(check_named_files(run), std::back_inserter(run.checks));
  return folder.finish(run);
}

}  // namespace wireproof
