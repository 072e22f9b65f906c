#pragma once

#include <string>
#include <string_view>

#include "harness/history/results.h"

namespace wireproof {

/// Valid UTF-8 without the control characters that XML forbids or a terminal obeys, whatever a
/// user or a device wrote. Line feeds and tabs stay.
std::string printable(std::string_view text);

/// The run's verdict in capitals.
std::string banner(const RunResult& run);

/// A case in one line: what went wrong, or else its main figures.
std::string headline(const CaseResult& result);

/// "8 pass, 1 fail"
std::string verdict_counts(const RunResult& run);

/// What results of this kind are evidence of, as a sentence.
std::string evidence_statement(const RunResult& run);

/// A finding as lines of plain text.
std::string finding_text(const Finding& finding, const CaseResult& result);

}  // namespace wireproof
