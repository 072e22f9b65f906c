#pragma once

#include "harness/run/gate.h"

namespace wireproof {

std::map<std::string, const CaseResult*> cases_by_id(const RunResult& run);

/// Returns what changed between two runs. New or much worse failures and warnings, lost cases and
/// regressions are `fail`. Figures that are too uncertain to compare are `inconclusive`.
std::vector<RunCheck> compare_runs(const RunResult& baseline, const RunResult& candidate,
                                   const std::vector<Tolerance>& tolerances);

}  // namespace wireproof
