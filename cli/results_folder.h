#pragma once

#include <string>

#include "harness/base/process.h"
#include "harness/results/results.h"

namespace wireproof {

/// The start of a run: its version, time and command.
RunResult begin_run(const std::vector<std::string>& command_line);

/// YYYY-MM-DD, in UTC.
std::string today();

/// Makes `out` with its evidence folder, or a new folder under results/ if `out` is empty, and
/// returns its path. Throws InputError.
std::string make_results_folder(const std::string& out);

/// Writes to standard output at once. A reader that has gone is no error.
void say(const std::string& text);

}  // namespace wireproof
