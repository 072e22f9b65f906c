#pragma once

#include "checkers/benchmarks/benchmark_log.h"
#include "harness/base/units.h"
#include "harness/results/results.h"

namespace wireproof {

/// Returns the factor that turns algbw into busbw, for a collective as nccl-tests names it. Returns
/// nothing for another name.
std::optional<double> bus_factor(std::string_view collective, std::size_t ranks);

/// Holds a least bandwidth: "80%" of a line rate, "304GB/s" or "360Gb/s".
struct BandwidthLimit {
  double value = 0;
  bool is_share = false;

  /// Throws InputError.
  static BandwidthLimit parse(std::string_view text);
};

/// Returns the finding on a bandwidth in GB/s.
Finding judge_bandwidth(const std::string& name, const Estimate& figure,
                        const std::optional<BandwidthLimit>& limit,
                        std::optional<BitRate> line_rate);

/// Holds what the user knows and a log does not show.
struct BenchmarkFacts {
  std::string collective;
  std::size_t ranks = 0;
  std::optional<BitRate> line_rate;
  std::optional<BandwidthLimit> min_busbw;
  std::optional<BandwidthLimit> min_bandwidth;
  std::optional<Duration> max_latency;
};

/// Judges one run, and gives the result its id from the collective or the test.
void judge_benchmark(BenchmarkRun run, const BenchmarkFacts& facts, CaseResult& result);

}  // namespace wireproof
