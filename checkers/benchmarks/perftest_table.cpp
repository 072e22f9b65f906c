#include <algorithm>
#include <utility>

#include "checkers/benchmarks/benchmark_log.h"

namespace wireproof {
namespace {

class PerftestReader {
 public:
  BenchmarkRuns runs;

  void take(const Words& words) {
    const auto has = [&](std::string_view part) {
      return std::ranges::any_of(
          words, [&](const std::string& word) { return word.find(part) != std::string::npos; });
    };
    if (words.size() >= 3 && words.back() == "Test" && (has("BW") || has("Latency"))) {
      name_run(words);
    } else if (has("iterations") && std::ranges::count(words, "bytes") != 0) {
      if (runs.empty()) runs.push_back({BenchmarkRun::Tool::perftest, "perftest"});
      // Before March 2024 the label was MB/sec, and the unit already 2^20 bytes.
      scale_ = has("[Gb/sec]") ? 0.125 : has("B/sec]") ? gigabytes_per_mebibyte : 0;
      is_timed_ = has("tps");
      has_header_ = true;
    } else if (!runs.empty() && !words.empty()) {
      take_other(words);
    }
  }

 private:
  /// The server's banner and the client's may both come before the rows.
  void name_run(const Words& words) {
    // Those dashes began this banner, and ended nothing.
    if (!runs.empty() && follows_rule_) runs.back().ended = ended_before_rule_;
    if (runs.empty() || has_header_ || !runs.back().trouble.empty())
      runs.push_back({BenchmarkRun::Tool::perftest});
    runs.back().directions = std::ranges::count(words, "Bidirectional") != 0 ? 2 : 1;
    has_header_ = false;
    auto& name = runs.back().name = "";
    for (auto word = words.end() - std::min<long>(2 + runs.back().directions, std::ssize(words));
         word != words.end() - 1; ++word)
      name += (name.empty() ? "" : "_") + *word;
    std::ranges::transform(name, name.begin(), [](unsigned char letter) {
      return static_cast<char>(std::tolower(letter));
    });
  }

  void take_other(const Words& words) {
    auto& run = runs.back();
    const auto mtu = std::ranges::find(words, "Mtu");
    if (words.end() - mtu > 2) run.mtu = number_of(mtu[2].substr(0, mtu[2].find('[')));
    follows_rule_ = words.back().starts_with("----------");
    if (follows_rule_) ended_before_rule_ = std::exchange(run.ended, !run.cells.empty());
    const auto is_complaint = [](const std::string& word) {
      return word == "Failed" || word == "Couldn't" || word == "error" || word == "Unable";
    };
    if (std::ranges::any_of(words, is_complaint) && !run.ended) run.trouble = "it reports an error";
    std::vector<double> values;
    for (auto word = words.rbegin(); word != words.rend() && number_of(*word); ++word)
      values.insert(values.begin(), *number_of(*word));
    if (!has_header_ || values.size() < (scale_ != 0 ? 5 : is_timed_ ? 4 : 5)) return;
    // The other side prints the last row again.
    if (std::exchange(last_row_, values) == values && run.ended) return;
    run.ended = false;
    auto& cell = run.cells.emplace_back(BenchmarkCell{values[0]});
    if (scale_ == 0) {
      cell.microseconds =
          values[is_timed_ ? 2 : std::min<std::size_t>(5, values.size() - 1)];  // an old table ends
                                                                                // with t_typical
      if (values.size() > 7) cell.slowest = values[7];
      return;
    }
    cell.peak = values[2] * scale_;
    cell.algbw = values[3] * scale_;
    cell.messages_per_second = values[4] * 1e6;
  }

  bool has_header_ = false;
  double scale_ = 0;  ///< to GB/s; 0 in a table of latencies
  bool is_timed_ = false;
  bool follows_rule_ = false;
  bool ended_before_rule_ = false;
  std::vector<double> last_row_;
};

}  // namespace

BenchmarkRuns read_perftest_tables(const std::vector<Words>& lines) {
  PerftestReader reader;
  for (const auto& words : lines) reader.take(words);
  return std::move(reader.runs);
}

}  // namespace wireproof
