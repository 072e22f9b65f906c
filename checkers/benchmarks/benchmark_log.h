#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace wireproof {

/// Holds one size of one run, as it was printed. Bandwidths are in GB/s.
struct BenchmarkCell {
  double size = 0;
  std::string half;  ///< It is "in-place", "out-of-place" or empty.
  std::optional<double> microseconds;
  std::optional<double> algbw;
  std::optional<double> busbw;
  std::optional<double> wrong;  ///< It counts wrong elements, if the run validated them.
  std::optional<double> peak;
  std::optional<double> messages_per_second;
  std::optional<double> slowest;  ///< It is the 99th percentile of a latency, in µs.
};

/// Holds one run of nccl-tests, rccl-tests, hccl_test or perftest.
struct BenchmarkRun {
  enum class Tool { nccl, hccl, perftest };

  Tool tool{};
  std::string name;  ///< It names the collective or the test, if that is known.
  std::size_t ranks = 0;
  std::vector<BenchmarkCell> cells;
  std::optional<double> out_of_bounds;
  std::optional<double> average;  ///< It is the mean busbw that the footer states.
  std::optional<double> mtu;
  bool ended = false;   ///< The log has the run's last line.
  std::string trouble;  ///< It describes a reported error, or a row that could not be read.
  bool gives_cpu_time = false;
  int directions = 1;  ///< perftest has added up the bandwidths of so many directions.
  bool missed_own_limit = false;
};

using BenchmarkRuns = std::vector<BenchmarkRun>;
using Words = std::vector<std::string>;

/// Returns every run in a log or a JSON file, or none if it is neither. Throws InputError for bad
/// JSON.
BenchmarkRuns read_benchmarks(const std::string& text, const std::string& source);

// Each reader of tables takes the words of every line, without colours.
BenchmarkRuns read_nccl_tables(const std::vector<Words>& lines);
BenchmarkRuns read_hccl_tables(const std::vector<Words>& lines);
BenchmarkRuns read_perftest_tables(const std::vector<Words>& lines);
BenchmarkRuns read_benchmark_json(const std::string& text, const std::string& source);

/// Returns nothing unless all of the word is a finite number.
std::optional<double> number_of(std::string_view word);

inline constexpr double gigabytes_per_gigabit = 0.125;
inline constexpr double gigabytes_per_mebibyte = 1048576 / 1e9;

}  // namespace wireproof
