#include "checkers/benchmarks/benchmark_log.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <sstream>

namespace wireproof {
namespace {

/// Splits a line into words. Colours are dropped, and a launcher's tag, a bar or a '#' ends a word.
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
  const auto start = text.find_first_not_of("\xef\xbb\xbf \t\r\n");  // This skips a BOM too.
  if (start != std::string::npos && text[start] == '{') {
    BenchmarkRuns runs;
    // A file may have several documents, one appended to the other.
    for (std::size_t at = 0, end = 0; end != std::string::npos; at = end + 1) {
      end = text.find("\n{", at + start);
      std::ranges::move(read_benchmark_json(text.substr(at, end - at), source),
                        std::back_inserter(runs));
    }
    return runs;
  }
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
      runs.push_back({.tool = BenchmarkRun::Tool::hccl});
    if (runs.empty()) continue;
    auto& run = runs.back();
    // A row ends with its result, or where it was cut.
    const auto is_result = [](const std::string& word) {
      return word == "success" || word.starts_with("failed") || word == "NULL";
    };
    const auto result = std::ranges::find_if(words, is_result);
    const auto numbers = std::find_if_not(std::reverse_iterator(result), words.rend(), number_of) -
                         std::reverse_iterator(result);
    const auto is_complaint = [](const std::string& word) {
      return word.starts_with("[ERROR]") || word == "failed," || word == "Killed" ||
             word == "Aborted";
    };
    if (std::ranges::any_of(words, is_complaint))
      run.trouble = "line " + std::to_string(number + 1) + " reports an error";
    // hccl_test prints no footer, so only a cut row shows that it died.
    if (result == words.end() && numbers != 0 && std::ssize(words) <= numbers + 1)
      run.ended = false;
    if (result == words.end() || numbers < 3) continue;
    run.ended = true;
    run.cells.push_back({.size = *number_of(result[-3]),
                         .microseconds = number_of(result[-2]),
                         .algbw = number_of(result[-1])});
    if (*result != "NULL") run.cells.back().wrong = *result == "success" ? 0 : 1;
  }
  return runs;
}

}  // namespace wireproof
