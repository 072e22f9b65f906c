#pragma once

#include "cli/check/capture_sets.h"
#include "cli/check/check_settings.h"
#include "harness/results/evidence.h"

namespace wireproof {

/// Judges a capture, in which "-" is standard input. Throws InputError if it cannot be read.
Totals check_capture(const CaptureSet& set, CaptureFacts facts, CaseResult& result,
                     Evidence& evidence);

/// Reads a log of at most `largest` bytes. Throws InputError if it is larger, or if a line is so
/// long or the words are so many that taking it apart could exhaust the memory.
std::string read_log(const std::string& path, std::size_t largest);

/// Judges the log of two Portals processes. Throws InputError if it cannot be read.
void check_portals_log(const std::string& path, CaseResult& result);

/// Judges an SRv6 node by captures of what entered it and what left it.
Totals check_hop(const std::string& before, const std::string& after, CaseResult& result,
                 Evidence& evidence);

}  // namespace wireproof
