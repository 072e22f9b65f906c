#include <algorithm>
#include <utility>

#include "checkers/benchmarks/benchmark_log.h"

namespace wireproof {
namespace {

// These count the columns of a row from 0.
constexpr std::size_t peak_column = 2;
constexpr std::size_t average_column = 3;
constexpr std::size_t mpps_column = 4;
constexpr std::size_t t_avg_column = 5;
constexpr std::size_t percentile_99_column = 7;
constexpr std::size_t least_columns = 5;
// A latency test that runs for a duration prints a shorter row.
constexpr std::size_t t_avg_column_if_timed = 2;
constexpr std::size_t columns_if_timed = 4;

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
      if (runs.empty()) runs.push_back({.tool = BenchmarkRun::Tool::perftest, .name = "perftest"});
      // Before March 2024 the label was MB/sec, and the unit already 2^20 bytes.
      scale_ = 0;
      if (has("B/sec]")) scale_ = gigabytes_per_mebibyte;
      if (has("[Gb/sec]")) scale_ = gigabytes_per_gigabit;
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
    if (!runs.empty() && follows_dashes_) runs.back().ended = ended_before_dashes_;
    if (runs.empty() || has_header_ || !runs.back().trouble.empty())
      runs.push_back({.tool = BenchmarkRun::Tool::perftest});
    runs.back().directions = std::ranges::count(words, "Bidirectional") != 0 ? 2 : 1;
    has_header_ = false;
    auto& name = runs.back().name;
    name.clear();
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
    follows_dashes_ = words.back().starts_with("----------");
    if (follows_dashes_) ended_before_dashes_ = std::exchange(run.ended, !run.cells.empty());
    const auto is_complaint = [](const std::string& word) {
      return word == "Failed" || word == "Couldn't" || word == "error" || word == "Unable";
    };
    if (std::ranges::any_of(words, is_complaint) && !run.ended) run.trouble = "it reports an error";
    std::vector<double> values;
    for (auto word = words.rbegin(); word != words.rend() && number_of(*word); ++word)
      values.insert(values.begin(), *number_of(*word));
    if (has_header_) take_row(values);
  }

  void take_row(const std::vector<double>& values) {
    auto& run = runs.back();
    const bool is_latency = scale_ == 0;
    if (values.size() < (is_latency && is_timed_ ? columns_if_timed : least_columns)) return;
    // The other side prints the last row again.
    if (std::exchange(last_row_, values) == values && run.ended) return;
    run.ended = false;
    auto& cell = run.cells.emplace_back(BenchmarkCell{.size = values[0]});
    if (is_latency) {
      // An old table has no t_avg, and ends with t_typical.
      const auto column =
          is_timed_ ? t_avg_column_if_timed : std::min(t_avg_column, values.size() - 1);
      cell.microseconds = values[column];
      if (values.size() > percentile_99_column) cell.slowest = values[percentile_99_column];
      return;
    }
    cell.peak = values[peak_column] * scale_;
    cell.algbw = values[average_column] * scale_;
    cell.messages_per_second = values[mpps_column] * 1e6;
  }

  bool has_header_ = false;
  double scale_ = 0;  ///< It turns a bandwidth into GB/s, and is 0 in a table of latencies.
  bool is_timed_ = false;
  bool follows_dashes_ = false;
  bool ended_before_dashes_ = false;
  std::vector<double> last_row_;
};

}  // namespace

BenchmarkRuns read_perftest_tables(const std::vector<Words>& lines) {
  PerftestReader reader;
  for (const auto& words : lines) reader.take(words);
  return std::move(reader.runs);
}

}  // namespace wireproof
