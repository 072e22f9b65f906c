// This is a libFuzzer target for the readers of benchmark logs and their rules. An input is a log.

#include "checkers/benchmarks/benchmark_rules.h"
#include "harness/base/errors.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace wireproof;
  const BenchmarkFacts facts{.collective = "all_reduce",
                             .ranks = 8,
                             .min_busbw = BandwidthLimit{10},
                             .min_bandwidth = BandwidthLimit{10},
                             .max_latency = 5us};
  try {
    for (const auto& run : read_benchmarks({data, data + size}, "log")) {
      CaseResult result;
      judge_benchmark(run, size % 2 == 0 ? facts : BenchmarkFacts(), result);
    }
  } catch (const InputError&) {
    // Bad JSON is refused so. Any other exception is a finding.
  }
  return 0;
}
