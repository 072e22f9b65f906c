#pragma once

#include "harness/results/results.h"

namespace wireproof {

inline constexpr const char* measured_not_judged = "measured, not judged";
/// The reason of a case that its run did not reach starts with this.
inline constexpr const char* not_run = "not run: ";

/// Decides what the findings of a case that has ended amount to. If a figure that the case exists
/// to measure has no limit, the case is "measured, not judged", and a pass becomes a skip. Calling
/// it again, after another round was merged in, is harmless.
void settle_case(CaseResult& result);

/// Returns whether the case ended at a failure that is known to stop a case.
bool has_stopping_failure(const CaseResult& result);

/// Returns whether every failure is waived, but one of them kept the case from finishing its other
/// requirements. Such a case does not count as judged.
bool is_cut_short_by_waived_failure(const CaseResult& result);

/// Returns whether the case did not run for lack of a role or capability, or found nothing at all.
inline bool was_skipped(const CaseResult& result) {
  return result.verdict == Verdict::skip && !result.is_measured_only();
}

/// Returns the verdict's name, or "measured" for a skip that is "measured, not judged".
std::string outcome_name(const CaseResult& result);

/// Returns the name of the setting that would judge a finding, or else says whose limit is missing.
std::string limit_name(const Finding& finding);

}  // namespace wireproof
