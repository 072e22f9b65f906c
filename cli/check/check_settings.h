#pragma once

#include "checkers/benchmarks/benchmark_rules.h"
#include "checkers/mrc/mrc_flow.h"
#include "checkers/roce/rule_context.h"
#include "checkers/transports.h"
#include "harness/base/units.h"
#include "harness/config/settings.h"

namespace wireproof {

/// Holds what the user knows and a capture does not show.
struct CaptureFacts {
  RoceFacts roce;
  MrcFacts mrc;
  TransportPlaces places;
  BenchmarkFacts benchmark;
  std::optional<BitRate> speed;  ///< It is the speed of the link that was captured.
};

/// Reads the values of `--set`. Throws InputError for an unknown name or a bad value.
CaptureFacts read_capture_settings(const Settings& settings);

}  // namespace wireproof
