#pragma once

#include "cli/check/check_settings.h"
#include "harness/results/evidence.h"

namespace wireproof {

/// Judges a capture file, or standard input for "-". Throws InputError if it cannot be read.
void check_capture(const std::string& path, const CaptureFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals);

/// Reads a log of at most `largest` bytes. Throws InputError if it is larger, or if a line is so
/// long or the words are so many that taking it apart could exhaust the memory.
std::string read_log(const std::string& path, std::size_t largest);

/// Judges the log of two Portals processes. Throws InputError if it cannot be read.
void check_portals_log(const std::string& path, CaseResult& result);

/// Judges an SRv6 node by captures of what entered it and what left it.
void check_hop(const std::string& before, const std::string& after, CaseResult& result,
               Evidence& evidence, Totals& totals);

}  // namespace wireproof
