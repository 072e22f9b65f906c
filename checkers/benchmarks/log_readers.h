#pragma once

#include <map>

#include "checkers/benchmarks/benchmark_log.h"
#include "checkers/benchmarks/log_lines.h"

// These are the steps of read_benchmarks.
namespace wireproof {

/// Reads the tools' JSON documents in `text`, and blanks them there. Throws InputError.
BenchmarkRuns take_benchmark_json(std::string& text, const std::string& source);

/// Describes a line that only one of the tools prints, and whose beginning is known.
struct Landmark {
  BenchmarkRun::Tool tool;
  std::size_t prefix_words;  ///< Something else has put so many words before it.
};

std::optional<Landmark> find_landmark(const LogLine& line);

/// Takes the prefixes of launchers and loggers off the lines, and sorts the lines by the host, task
/// or pod that these name. The name is empty for lines that have none, and if there is only one.
std::map<std::string, std::vector<LogLine>> split_by_origin(std::vector<LogLine> lines);

// Each of these takes lines of one origin, among which there is no landmark of another tool.
BenchmarkRuns read_nccl_tables(LogLines lines);
BenchmarkRuns read_hccl_tables(LogLines lines);
BenchmarkRuns read_perftest_tables(LogLines lines);

/// Returns the words of perftest's banner, such as "RDMA_Write BW Test", or none for another line.
std::span<const std::string> perftest_banner(const LogLine& line);

/// Returns the phrase with which a line reports an error in or after `run`, or else "".
std::string_view find_reported_error(const LogLine& line, const BenchmarkRun& run);

}  // namespace wireproof
