#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wireproof {

/// Holds one size of one run, as it was printed. Bandwidths are in GB/s.
struct BenchmarkCell {
  double size = 0;
  /// It is "in-place" or "out-of-place", or for one side of perftest's --report-both "local" or
  /// "remote", or else empty.
  std::string half;
  std::optional<double> microseconds;
  double time_rounding = 0.005;  ///< Printing can have moved the time by so many µs.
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
  std::size_t first_line = 0;
  std::size_t ranks = 0;
  std::vector<BenchmarkCell> cells;
  std::optional<double> average;  ///< It is the mean busbw that the footer states.
  std::optional<double> mtu;
  bool ended = false;       ///< The log shows that the run reached its end.
  bool is_endless = false;  ///< It runs until it is stopped, and has no last line.
  bool gives_cpu_time = false;
  bool validated = false;  ///< It says that its data was right, apart from any row.
  int directions = 1;      ///< perftest has added up the bandwidths of so many directions.

  // Each of these is empty, or says what the log shows.
  std::string unread;        ///< Figures are missing, so that the rest cannot be judged.
  std::string error;         ///< The tool or its launcher reported an error.
  std::string wrong_data;    ///< The tool found wrong data, and says so apart from any row.
  std::string missed_limit;  ///< The run missed a limit that the tool itself was given.

  std::vector<std::string> notes;
};

using BenchmarkRuns = std::vector<BenchmarkRun>;

/// Returns every run in a log or a JSON file, or none if it is neither. Throws InputError for bad
/// JSON.
BenchmarkRuns read_benchmarks(const std::string& text, const std::string& source);

inline constexpr double gigabytes_per_gigabit = 0.125;
inline constexpr double gigabytes_per_mebibyte = 1048576 / 1e9;

}  // namespace wireproof
