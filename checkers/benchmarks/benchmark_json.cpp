#include <algorithm>
#include <cmath>

#include "checkers/benchmarks/benchmark_log.h"
#include "harness/config/yaml.h"

namespace wireproof {
namespace {

std::optional<double> number_at(const Node* holder, std::string_view key) {
  return holder != nullptr ? number_of(holder->text_or(key, "")) : std::nullopt;
}

BenchmarkRun perftest_run(const Node& root) {
  const auto* results = root.find("results");
  BenchmarkRun run{.tool = BenchmarkRun::Tool::perftest,
                   .name = root["test_info"].text_or("test", "perftest")};
  run.name = run.name.substr(0, run.name.rfind("_Test"));
  std::ranges::transform(run.name, run.name.begin(), [](unsigned char letter) {
    return static_cast<char>(std::tolower(letter));
  });
  run.mtu = number_at(root.find("test_info"), "Mtu");
  BenchmarkCell cell{.size = number_at(results, "MsgSize").value_or(0),
                     .microseconds = number_at(results, "t_avg")};
  cell.slowest = number_at(results, "percentile_99");
  const auto average = number_at(results, "BW_average");
  const auto rate = number_at(results, "MsgRate");
  if (average && rate) {
    // The file states no unit, so the size and the rate decide.
    const auto true_scale = cell.size * *rate / 1e3 / *average;
    const auto scale = true_scale > std::sqrt(gigabytes_per_gigabit * gigabytes_per_mebibyte)
                           ? gigabytes_per_gigabit
                           : gigabytes_per_mebibyte;
    cell.algbw = *average * scale;
    cell.peak = number_at(results, "BW_peak").value_or(0) * scale;
    cell.messages_per_second = *rate * 1e6;
  }
  run.ended = cell.algbw || cell.microseconds;
  if (run.ended) run.cells.push_back(cell);
  return run;
}

/// The file's `env` is the process's environment, and is never read.
BenchmarkRun nccl_run(const Node& root) {
  BenchmarkRun run;
  const auto& arguments = root.items("args");
  if (!arguments.empty() && arguments[0].text.ends_with("_perf")) {
    run.name = arguments[0].text.substr(arguments[0].text.rfind('/') + 1);
    run.name.resize(run.name.rfind("_perf"));
  }
  if (const auto* config = root.find("config")) {
    run.ranks = std::ranges::count_if(config->items("devices"), [](const Node& device) {
      return device.text_or("group", "0") == "0";
    });
  }
  for (const auto& result : root.items("results")) {
    for (const auto& [key, half] :
         {std::pair{"out_of_place", "out-of-place"}, {"in_place", "in-place"}}) {
      const auto* figures = result.find(key);
      if (figures == nullptr || figures->kind != Node::Kind::map) continue;
      run.gives_cpu_time = figures->find("cpu_time") != nullptr;
      run.cells.push_back(
          {.size = number_at(&result, "size").value_or(0),
           .half = half,
           .microseconds = number_at(figures, run.gives_cpu_time ? "cpu_time" : "time"),
           .algbw = number_at(figures, "alg_bw"),
           .busbw = number_at(figures, "bus_bw"),
           .wrong = number_at(figures, "nwrong")});
    }
  }
  run.out_of_bounds = number_at(root.find("out_of_bounds"), "count");
  run.average = number_at(root.find("average_bus_bandwidth"), "bandwidth");
  // nccl-tests spelled the keys so until 2026.
  if (!run.average) run.average = number_at(root.find("average_bus_bandwidith"), "bandwidith");
  run.ended = run.out_of_bounds && run.average;
  if (std::ranges::any_of(root.items("errors"),
                          [](const Node& error) { return !error.text.empty(); }))
    run.trouble = "it lists errors";
  return run;
}

}  // namespace

/// The text is read as YAML, since perftest writes unquoted keys and trailing commas.
BenchmarkRuns read_benchmark_json(const std::string& text, const std::string& source) {
  const auto root = parse_yaml(text, source);
  if (root.find("test_info") != nullptr) return {perftest_run(root)};
  return root.find("nccl_version") != nullptr || root.find("out_of_bounds") != nullptr
             ? BenchmarkRuns{nccl_run(root)}
             : BenchmarkRuns();
}

}  // namespace wireproof
