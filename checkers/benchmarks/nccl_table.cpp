#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "checkers/benchmarks/benchmark_log.h"

namespace wireproof {
namespace {

/// Each row starts with the size, the count and the type.
constexpr std::size_t leading_columns = 3;

/// Returns the words from the start of `phrase` on, or none if the line lacks the phrase.
std::span<const std::string> from_phrase(const Words& words,
                                         std::initializer_list<std::string_view> phrase) {
  return {std::search(words.begin(), words.end(), phrase.begin(), phrase.end()), words.end()};
}

bool is_value(const std::string& word) {
  return number_of(word) || word == "N/A" || word == "inf" || word.ends_with("nan");
}

/// Cuts off NCCL's own log line, "host:pid:tid [0] NCCL INFO ...", which can start in the middle of
/// a row, and even of a word.
Words without_nccl_debug(Words words) {
  auto start = std::ranges::find(words, "NCCL");
  if (start - words.begin() < 2 || !start[-1].starts_with('[')) return words;
  const auto glued = start[-2].substr(
      0, start[-2].starts_with("N/A") ? 3 : start[-2].find_first_not_of("-0123456789."));
  const bool follows_value = start - words.begin() > 2 && !start[-3].ends_with(':');
  words.erase(start - 2, words.end());
  if (follows_value && is_value(glued)) words.push_back(glued);
  return words;
}

class NcclReader {
 public:
  BenchmarkRuns runs;

  void take(const Words& words, std::size_t number) {
    if (take_preamble(words) || runs.empty()) return;
    auto& run = runs.back();
    const auto value_after = [&](std::initializer_list<std::string_view> phrase) {
      const auto rest = from_phrase(words, phrase);
      const auto value =
          std::ranges::find_if(rest, [](const auto& word) { return number_of(word).has_value(); });
      return value != rest.end() ? number_of(*value) : std::nullopt;
    };
    if (const auto count = value_after({"Out", "of", "bounds"})) {
      run.out_of_bounds = std::max(*count, std::ranges::count(words, "FAILED") != 0 ? 1.0 : 0.0);
      drop_open_row();
    } else if (const auto average = value_after({"Avg", "bus", "bandwidth"})) {
      run.average = average;
      run.missed_own_limit = words.back() == "FAILED";
      run.ended = run.out_of_bounds.has_value();
    } else if (std::ranges::count(words, "Test") != 0 &&
               std::ranges::count(words, "failure") != 0) {
      auto& failed = run.ended ? open_run(true) : run;
      failed.trouble = "line " + std::to_string(number) + " reports a failure";
    } else if (!columns_.empty() && !run.out_of_bounds) {
      take_row(without_nccl_debug(words), number);
    }
  }

 private:
  /// Returns the run to which a line of a preamble belongs, which is a new one if the last has
  /// rows. `is_first_line` says that the line is one with which a preamble can begin.
  BenchmarkRun& open_run(bool is_first_line) {
    if (runs.empty() || !runs.back().cells.empty() || runs.back().out_of_bounds ||
        (is_first_line && has_nthread_line_)) {
      runs.emplace_back();
      columns_.clear();
      row_.clear();
      halves_.clear();
      has_nthread_line_ = false;
    }
    return runs.back();
  }

  /// Returns whether the line is a part of a run's preamble.
  bool take_preamble(const Words& words) {
    const auto name = from_phrase(words, {"Collective", "test", "starting:"});
    const auto rank = from_phrase(words, {"Rank"});
    const auto header = from_phrase(words, {"size", "count", "type"});
    if (name.size() > 3) {
      open_run(true).name = name[3].substr(0, name[3].rfind("_perf"));
    } else if (!from_phrase(words, {"nccl-tests", "version"}).empty()) {
      open_run(true);
    } else if (!from_phrase(words, {"nThread"}).empty()) {
      open_run(true);
      has_nthread_line_ = true;
    } else if (rank.size() > 4 && (rank[2] == "Pid" || rank[4] == "Pid")) {
      // The line is "Rank 0 Pid ..." or "Rank 0 Group 0 Pid ...". Only the first group counts.
      auto& run = open_run(false);
      if (rank[2] == "Pid" || rank[3] == "0") ++run.ranks;
    } else if (!header.empty()) {
      open_run(false).gives_cpu_time = std::ranges::count(header, "cputime") != 0;
      columns_.assign(header.begin() + leading_columns, header.end());
    } else if (!words.empty() && words.back().ends_with("-place")) {
      open_run(false);
      std::ranges::copy_if(words, std::back_inserter(halves_),
                           [](const auto& word) { return word.ends_with("-place"); });
    } else {
      return false;
    }
    return true;
  }

  void drop_open_row() {
    if (!row_.empty())
      runs.back().trouble = "the row at line " + std::to_string(row_line_) + " is not whole";
    row_.clear();
  }

  void take_row(const Words& words, std::size_t number) {
    const auto is_type = [](const std::string& word) {
      return std::ranges::any_of(std::array{"float", "half", "double", "int", "uint", "bfloat",
                                            "char", "f8", "fp8", "bf8"},
                                 [&](const char* start) { return word.starts_with(start); });
    };
    const auto type = std::ranges::find_if(words, is_type);
    if (type != words.end() && type - words.begin() >= 2 && number_of(type[-1]) &&
        number_of(type[-2])) {
      drop_open_row();
      row_.assign(type - 2, words.end());
      row_line_ = number;
    } else if (!row_.empty()) {
      const auto rest =
          std::ranges::find_if(words, [](const auto& word) { return !word.ends_with(':'); });
      if (std::all_of(rest, words.end(), is_value)) row_.insert(row_.end(), rest, words.end());
    }
    if (!row_.empty() && take_cells()) row_.clear();
  }

  /// Returns false if more of the row is to come.
  bool take_cells() {
    auto& run = runs.back();
    std::vector<BenchmarkCell> cells;
    std::size_t at = leading_columns;
    for (const auto& column : columns_) {
      if (at == row_.size()) return false;
      // An old all-to-all names the column, and leaves it blank.
      if (column == "redop" && number_of(row_[at])) {
        if (run.name.empty()) run.name = "alltoall";
        continue;
      }
      // What is no value was printed by something else, and the row goes on in a later line.
      if (column != "redop" && !is_value(row_[at])) {
        row_.resize(at);
        return false;
      }
      const auto value = number_of(row_[at++]);
      if (column == "wrong" && value && *value != std::floor(*value)) return false;
      if (column == "time" || column == "cputime") {
        cells.push_back({.size = *number_of(row_[0]),
                         .half = cells.size() < halves_.size() ? halves_[cells.size()] : "",
                         .microseconds = value});
      }
      if (cells.empty()) continue;
      if (column == "algbw") cells.back().algbw = value;
      if (column == "busbw") cells.back().busbw = value;
      if (column == "wrong") cells.back().wrong = value;
      // An old log gives the largest difference, which only its footer judges.
      if (column == "error" && value) cells.back().wrong = 0;
    }
    const bool has_root_alone =
        std::ranges::count(columns_, "root") != 0 && std::ranges::count(columns_, "redop") == 0;
    if (run.name.empty() && has_root_alone) run.name = "broadcast";
    run.cells.insert(run.cells.end(), cells.begin(), cells.end());
    return true;
  }

  Words columns_;  ///< It names the columns after the type.
  Words halves_;
  Words row_;
  std::size_t row_line_ = 0;
  bool has_nthread_line_ = false;
};

}  // namespace

BenchmarkRuns read_nccl_tables(const std::vector<Words>& lines) {
  NcclReader reader;
  for (std::size_t number = 0; number < lines.size(); ++number)
    reader.take(lines[number], number + 1);
  return std::move(reader.runs);
}

}  // namespace wireproof
