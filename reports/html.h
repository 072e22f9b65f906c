#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

/// The text of report.html: one file, without scripts or outside requests.
std::string encode_html(const RunResult& run);

}  // namespace wireproof
