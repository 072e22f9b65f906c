#pragma once

#include <functional>
#include <random>

#include "harness/results/evidence.h"
#include "harness/results/results.h"
#include "harness/run/recorder.h"
#include "harness/run/rig.h"

namespace wireproof {

/// What a running case may use and fill in.
struct CaseContext {
  Rig& rig;
  FaultInjector& faults;  ///< whatever the case leaves in force is undone for it
  Recorder& recorder;
  Evidence& evidence;
  CaseResult& result;
  Totals& totals;
  std::mt19937 random;  ///< depends on the run's seed and the case's id alone
  std::function<void(const std::string&)> progress;
  std::function<void(const std::string& device, const Device::Counters&)> counted;
};

/// A context for work outside any case, whose results nobody reads.
struct IdleCase {
  explicit IdleCase(Rig& rig)
      : faults(rig.testbed, rig.devices, *rig.loop, rig.journal), context{rig,      faults,
                                                                          recorder, evidence,
                                                                          result,   totals} {}

  FaultInjector faults;
  Recorder recorder{0};
  Evidence evidence;
  CaseResult result;
  Totals totals;
  CaseContext context;
};

struct Case {
  std::string id;
  std::string title;
  std::string suite;  ///< what names it on a command line: its id, or its file
  std::vector<std::string> requirements;
  std::map<std::string, std::string> settings;
  std::string rerun;  ///< without a seed
  /// Adds findings, or throws one of the errors in base/errors.h.
  std::function<void(CaseContext&)> run;
  /// Applies the same faults, and sends nothing. Empty if the case has none.
  std::function<void(CaseContext&)> rehearse;
  /// What it needs on the devices. Empty if it needs nothing. Throws Unsupported.
  std::function<std::vector<Configuration>(const Testbed&)> configuration;
  /// Returns about how long one attempt takes. It may be empty, and throws what the case's plan
  /// throws.
  std::function<Duration(const Rig&)> time;
  std::map<std::string, std::string> swept;  ///< In a sweep, it holds this case's values by key.
};

}  // namespace wireproof
