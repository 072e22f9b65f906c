#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

/// A summary for a merge request or a CI job's page.
std::string encode_markdown(const RunResult& run);

}  // namespace wireproof
