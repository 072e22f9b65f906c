#pragma once

#include <functional>

#include "harness/run/case.h"

namespace wireproof {

/// Is told how a run goes.
class RunObserver {
 public:
  virtual ~RunObserver() = default;
  virtual void case_started(const CaseResult& result) = 0;
  virtual void progress(const std::string& text) = 0;
  virtual void case_finished(const CaseResult& result) = 0;
};

struct RunOptions {
  std::string folder;       ///< evidence goes below it; empty keeps none
  std::size_t capture = 0;  ///< frames to record on each queue in each case
};

/// Writes a case's evidence file, if it has frames. `epoch` is when, since 1970, their clock read
/// zero.
void save_evidence(const Evidence& evidence, const std::string& folder, Duration epoch,
                   CaseResult& result);

/// Runs a trial again, from the result as it was before, while the tester cannot tell.
void repeat_while_inconclusive(CaseContext& context, unsigned attempts,
                               const std::function<void()>& trial);

/// Enters the cases in `run` as errors, which they stay unless they get to run. So the reports of
/// a run that was killed are never green.
void list_as_not_run(const std::vector<Case>& cases, const std::string& why, RunResult& run);

/// Runs the cases in order, and undoes their faults however they end. It stops early if it is
/// interrupted or cannot restore the lab.
void run_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
               RunObserver& observer, RunResult& run);

}  // namespace wireproof
