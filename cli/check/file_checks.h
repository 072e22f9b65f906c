#pragma once

#include "cli/check/check_settings.h"
#include "harness/results/evidence.h"

namespace wireproof {

/// Judges a capture file, or standard input for "-". Throws InputError if it cannot be read.
void check_capture(const std::string& path, const CaptureFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals);

/// Judges the log of two Portals processes. Throws InputError if it cannot be read.
void check_portals_log(const std::string& path, CaseResult& result);

/// Judges an SRv6 node by captures of what entered it and what left it.
void check_hop(const std::string& before, const std::string& after, CaseResult& result,
               Evidence& evidence, Totals& totals);

}  // namespace wireproof
