#include "checkers/benchmarks/benchmark_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

namespace wireproof {
namespace {

/// Without colours, and with a space after a launcher's tag and around each bar.
Words words_of(const std::string& line) {
  std::string plain;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '\x1b') {
      i = std::min(line.find_first_of("mK", i), line.size());
    } else {
      plain += line[i] == '|' || line[i] == '#' ? ' ' : line[i];
      if (plain.ends_with(">:") || plain.ends_with("]:")) plain += ' ';
    }
  }
  std::istringstream stream(plain);
  return {std::istream_iterator<std::string>(stream), {}};
}

}  // namespace

std::optional<double> number_of(std::string_view word) {
  double value = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), value);
  return error == std::errc{} && end == word.end() && std::isfinite(value) ? std::optional(value)
                                                                           : std::nullopt;
}

BenchmarkRuns read_benchmarks(const std::string& text, const std::string& source) {
  const auto start = text.find_first_not_of("\xef\xbb\xbf \t\r\n");
  if (start != std::string::npos && text[start] == '{') return read_benchmark_json(text, source);
  std::vector<Words> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(words_of(line));
  BenchmarkRuns runs;
  for (const auto read : {read_nccl_tables, read_hccl_tables, read_perftest_tables})
    std::ranges::move(read(lines), std::back_inserter(runs));
  return runs;
}

BenchmarkRuns read_hccl_tables(const std::vector<Words>& lines) {
  BenchmarkRuns runs;
  for (std::size_t number = 0; number < lines.size(); ++number) {
    const auto& words = lines[number];
    if (std::ranges::count(words, "data_size(Bytes):") != 0)
      runs.push_back({BenchmarkRun::Tool::hccl});
    if (runs.empty()) continue;
    auto& run = runs.back();
    const auto first =
        std::ranges::find_if(words, [](const auto& word) { return number_of(word).has_value(); });
    const auto left = words.end() - first;
    const auto is_complaint = [](const std::string& word) {
      return word.starts_with("[ERROR]") || word == "failed," || word == "Killed" ||
             word == "Aborted";
    };
    if (std::ranges::any_of(words, is_complaint))
      run.trouble = "line " + std::to_string(number + 1) + " reports an error";
    if (left == 0 || left > 4 || !std::all_of(first, first + std::min<long>(left, 3), number_of))
      continue;
    // It has no footer, so only a cut row shows that it died.
    run.ended = left == 4 && (first[3] == "success" || first[3] == "failed" || first[3] == "NULL");
    if (!run.ended) continue;
    run.cells.push_back({*number_of(first[0]), "", number_of(first[1]), number_of(first[2])});
    if (first[3] != "NULL") run.cells.back().wrong = first[3] == "success" ? 0 : 1;
  }
  return runs;
}

}  // namespace wireproof
