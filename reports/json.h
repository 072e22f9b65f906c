#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

/// The text of results.json.
std::string encode_json(const RunResult& run);

/// Throws InputError, which names `source`.
RunResult decode_json(const std::string& text, const std::string& source);

}  // namespace wireproof
