#pragma once

#include <string>

#include "suites/roce/dialogue.h"

namespace wireproof {

/// Runs the function `run(t)` of a Python source as a dialogue. Python starts on the first call.
/// An exception becomes a TesterError with its traceback.
void run_script(Dialogue& dialogue, const std::string& source, const std::string& path);

}  // namespace wireproof
