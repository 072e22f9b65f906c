#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

/// The text of junit.xml, in the subset that Jenkins, GitLab and GitHub reporters all read.
std::string encode_junit(const RunResult& run);

}  // namespace wireproof
