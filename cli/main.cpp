#include <CLI/CLI.hpp>
#include <cstdio>

#include "cli/commands.h"
#include "fixtures/labs/lab.h"
#include "harness/base/errors.h"
#include "reports/text.h"

namespace wireproof {
namespace {

using Action = std::function<int()>;

/// Makes `run` the action if `command` is the one given.
void on(CLI::App* command, Action& action, Action run) {
  command->callback([&action, run = std::move(run)] { action = run; });
}

void add_out(CLI::App* command, std::string& out) {
  command->add_option("--out", out, "The folder for the results; by default, a new one");
}

void add_set(CLI::App* command, std::vector<std::string>& settings) {
  command->add_option("--set", settings, "Change a setting")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_check(CLI::App& app, Action& action, std::vector<std::string> command_line) {
  const auto given = std::make_shared<CheckArguments>();
  given->command_line = std::move(command_line);
  auto* check = app.add_subcommand("check", "Judge the RoCE in captures, and write the reports");
  check->add_option("FILE", given->files, "A pcap or pcapng file, or - for standard input")
      ->required();
  add_out(check, given->out);
  add_set(check, given->settings);
  on(check, action, [given] { return check_command(*given); });
}

void add_run(CLI::App& app, Action& action, std::vector<std::string> command_line) {
  const auto given = std::make_shared<RunArguments>();
  given->command_line = std::move(command_line);
  auto* run = app.add_subcommand("run", "Run cases on a testbed, and write the reports");
  run->add_option("SUITE", given->suites, "A case id, a prefix of one, or a scenario file")
      ->required();
  run->add_option("--testbed", given->testbed, "A built-in testbed or a testbed file")
      ->envname(testbed_variable)
      ->required();
  add_out(run, given->out);
  add_set(run, given->settings);
  run->add_option("--defect", given->defects, "Seed a defect in a model")->allow_extra_args(false);
  run->add_option("--seed", given->seed, "Draw the same flows as an earlier run");
  run->add_option("--capture", given->capture, "Record the first N frames of each queue and case")
      ->check(CLI::Range(0, 1'000'000));
  on(run, action, [given] { return run_command(*given); });
}

void add_lab(CLI::App& app, Action& action) {
  const auto given = std::make_shared<LabArguments>();
  auto* lab = app.add_subcommand(
      "lab", std::string("Hold a software lab while a command runs; its testbed file is in $") +
                 testbed_variable);
  lab->add_option("NAME", given->name, "A built-in testbed")->required();
  lab->add_option("COMMAND", given->command, "What to run, after --")->required();
  add_set(lab, given->settings);
  on(lab, action, [given] { return lab_command(*given); });
}

void add_list(CLI::App& app, Action& action) {
  const auto given = std::make_shared<std::pair<std::string, bool>>();
  auto* list = app.add_subcommand("list", "Show what is built in");
  list->add_option("KIND", given->first)
      ->required()
      ->check(CLI::IsMember({"cases", "requirements", "defects", "testbeds"}));
  list->add_flag("--json", given->second, "Print an array of objects");
  on(list, action, [given] { return list_command(given->first, given->second); });
}

void add_report(CLI::App& app, Action& action) {
  const auto given = std::make_shared<std::pair<std::string, std::string>>();
  auto* report = app.add_subcommand("report", "Render a stored run again");
  report->add_option("RESULTS", given->first, "A results folder or its results.json")->required();
  report->add_option("--out", given->second, "Where to write; by default, beside the results");
  on(report, action, [given] { return report_command(given->first, given->second); });
}

void add_bench(CLI::App& app, Action& action) {
  const auto given = std::make_shared<BenchArguments>();
  auto* bench = app.add_subcommand("bench", "Measure the tester itself, on one core");
  bench->option_defaults()->always_capture_default();
  bench->add_option("--port", given->port, "The DPDK device to flood with test frames");
  bench->add_option("--duration", given->duration, "Of each measurement");
  bench->add_option("--payload", given->payload, "RoCE payload bytes");
  bench->add_option("--flows", given->flows)->check(CLI::Range(1, 65536));
  bench->add_flag("--json", given->json, "Print an array of objects");
  on(bench, action, [given] { return bench_command(*given); });
}

int complain(const std::exception& error, int status) {
  std::fflush(stdout);
  std::fprintf(stderr, "wireproof: %s\n", printable(error.what()).c_str());
  return status;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Conformance tests for AI fabrics", "wireproof");
  app.footer("Exit status: 0 passed, 1 a device failed, 2 bad usage or input, 3 undecided.");
  app.set_version_flag("--version", "wireproof " WIREPROOF_VERSION);
  app.require_subcommand(1);
  Action action;
  add_run(app, action, {argv, argv + argc});
  add_check(app, action, {argv, argv + argc});
  add_lab(app, action);
  add_list(app, action);
  add_report(app, action);
  add_bench(app, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  return action();
}

}  // namespace
}  // namespace wireproof

int main(int argc, char** argv) {
  try {
    return wireproof::dispatch(argc, argv);
  } catch (const wireproof::InputError& error) {
    return wireproof::complain(error, 2);
  } catch (const std::exception& error) {
    return wireproof::complain(error, 3);
  }
}
