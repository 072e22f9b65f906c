#pragma once

#include <functional>

#include "harness/run/case.h"

namespace wireproof {

/// The check that keeps a run from being green until it has ended.
inline constexpr const char* unfinished_check = "run/finished";

/// Is told how a run goes.
class RunObserver {
 public:
  virtual ~RunObserver() = default;
  virtual void case_started(const CaseResult& /*result*/, std::uint64_t /*round*/) {}
  virtual void progress(const std::string& /*text*/) {}
  virtual void counted(const std::string& /*device*/, const Device::Counters& /*counters*/) {}
  /// With this round's result, which the run has taken in.
  virtual void case_finished(const CaseResult& /*result*/) {}
  /// The run names a device's log file for the first time.
  virtual void log_begun() {}
};

struct RunOptions {
  std::string folder;       ///< evidence goes below it; empty keeps none
  std::size_t capture = 0;  ///< frames to record on each queue in each case's first round
  std::uint64_t rounds = 1;
  Duration soak{};     ///< more rounds are begun for this long
  bool trace = false;  ///< Simulators write their waveforms among the evidence.
};

/// Writes a case's evidence file, if it has frames. `epoch` is when, since 1970, their clock read
/// zero.
void save_evidence(const Evidence& evidence, const std::string& folder, Duration epoch,
                   CaseResult& result, std::uint64_t round = 0);

/// Enters the cases in `run` as errors, which they stay unless they get to run. So the reports of
/// a run that was killed are never green.
void list_as_not_run(const std::vector<Case>& cases, const std::string& why, RunResult& run);

/// Runs the cases in order, round after round, each round with the next seed. It undoes their
/// faults however they end. Returns false if it stopped early, because it was interrupted or could
/// not restore the lab.
bool run_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
               RunObserver& observer, RunResult& run);

/// Does the same for a `run` that lists the cases already. Each case goes on after the rounds that
/// it has had, and one that was taken over from an earlier run has none.
bool continue_cases(const std::vector<Case>& cases, Rig& rig, const RunOptions& options,
                    RunObserver& observer, RunResult& run);

}  // namespace wireproof
