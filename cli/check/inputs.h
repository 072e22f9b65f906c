#pragma once

#include "checkers/benchmarks/benchmark_log.h"
#include "cli/check/capture_sets.h"

namespace wireproof {

/// One thing to judge: a capture, a log, or with --hop a pair of captures.
struct Input {
  std::vector<std::string> paths;  ///< The first names it, or with --hop the second.
  std::optional<CaptureSet> capture;
  BenchmarkRuns benchmarks;  ///< These are the runs in it, if it is a benchmark's log.
  std::string error;         ///< It says why it cannot be read.
};

struct Inputs {
  std::vector<Input> judged;
  /// These lie in a folder, and are neither captures nor logs, nor named like one.
  std::vector<std::string> left_out;
};

/// Finds out what each file is, and which captures belong together. A folder stands for its files.
Inputs read_inputs(const std::vector<std::string>& paths);

}  // namespace wireproof
