#pragma once

#include "harness/run/gate.h"

namespace wireproof {

/// What changed between two runs. New failures, lost cases and regressions are `fail`.
std::vector<RunCheck> compare_runs(const RunResult& baseline, const RunResult& candidate,
                                   const std::vector<Tolerance>& tolerances);

}  // namespace wireproof
