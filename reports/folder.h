#pragma once

#include <string>

#include "harness/history/results.h"

namespace wireproof {

/// Writes results.json, junit.xml and report.html. Throws TesterError.
void write_reports(const RunResult& run, const std::string& folder);

/// Writes junit.xml and report.html alone.
void render_reports(const RunResult& run, const std::string& folder);

/// Throws InputError.
RunResult read_results(const std::string& file);

}  // namespace wireproof
