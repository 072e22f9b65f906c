#pragma once

#include "checkers/roce/rule_context.h"
#include "harness/config/settings.h"

namespace wireproof {

/// Throws InputError for an unknown name or a bad value.
RoceFacts read_capture_settings(const Settings& settings);

/// Judges a capture file, or standard input for "-". Throws InputError if it cannot be read.
void check_capture(const std::string& path, const RoceFacts& facts, CaseResult& result,
                   Evidence& evidence, Totals& totals);

}  // namespace wireproof
