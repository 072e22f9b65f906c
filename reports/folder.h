#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

/// Writes results.json, and the reports that are made from it. Throws TesterError.
void write_reports(const RunResult& run, const std::string& folder);

/// Writes those reports alone.
void render_reports(const RunResult& run, const std::string& folder);

/// Removes results.json and those reports, with any draft that a full disk has left.
void remove_reports(const std::string& folder);

std::string results_file(const std::string& file_or_folder);

/// Throws InputError.
RunResult read_results(const std::string& file);

}  // namespace wireproof
