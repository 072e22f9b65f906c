#pragma once

#include "harness/results/results.h"

namespace wireproof {

struct CoveredRequirement {
  Requirement rule;
  Verdict verdict = Verdict::skip;  ///< the highest of its findings; `skip` if none judged it
  std::string case_id;              ///< the first case with that verdict
};

struct Coverage {
  std::string_view specification;
  std::vector<CoveredRequirement> requirements;
};

/// Every requirement of the catalogue, and those that scripts made up. It points into `run`.
std::vector<Coverage> coverage_of(const RunResult& run);

}  // namespace wireproof
