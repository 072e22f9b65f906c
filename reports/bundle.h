#pragma once

#include "harness/results/results.h"

namespace wireproof {

/// File names and contents.
using Bundle = std::map<std::string, std::string>;

/// What a vendor needs to act on these cases, and nothing of other cases, devices or waivers.
/// `folder` holds the run's evidence. Throws InputError.
Bundle vendor_bundle(const RunResult& run, std::vector<CaseResult> cases,
                     const std::string& folder);

/// The files go into a folder called `name`.
std::string encode_zip(const Bundle& bundle, const std::string& name);

}  // namespace wireproof
