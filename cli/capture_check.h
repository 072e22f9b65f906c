#pragma once

#include "checkers/benchmarks/benchmark_rules.h"
#include "checkers/mrc/mrc_flow.h"
#include "checkers/roce/rule_context.h"
#include "checkers/transports.h"
#include "harness/base/units.h"
#include "harness/config/settings.h"

namespace wireproof {

/// What the user knows and a capture does not show.
struct CaptureFacts {
  RoceFacts roce;
  MrcFacts mrc;
  TransportPlaces places;
  BenchmarkFacts benchmark;
  std::optional<BitRate> speed;
};

/// Throws InputError for an unknown name or a bad value.
CaptureFacts read_capture_settings(const Settings& settings);

/// Judges a capture file, or standard input for "-". Throws InputError if it cannot be read.
void check_capture(const std::string& path, const CaptureFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals);

/// Judges the log of two Portals processes. Throws InputError if it cannot be read.
void check_portals_log(const std::string& path, CaseResult& result);

/// Judges an SRv6 node by captures of what entered it and what left it.
void check_hop(const std::string& before, const std::string& after, CaseResult& result,
               Evidence& evidence, Totals& totals);

}  // namespace wireproof
