#pragma once

#include "engine/core/suite.h"
#include "engine/wire/portals/script_run.h"

namespace wireproof {

/// Says which of a script's two processes the tester plays itself.
enum class TesterPlays { neither, initiator, target };

/// The fixture of the cases that run scripts on two Portals processes.
class PortalsPair {
 public:
  struct Settings {
    ScriptTimes times;
    std::uint64_t wire_loss = 0;  ///< The wire drops this percentage under every script.
    std::uint32_t random_sequences = 0;
    std::uint32_t random_calls = 0;
  };
  struct Needs {
    TesterPlays tester_plays = TesterPlays::neither;
    bool impairs = false;  ///< The script has a `W impair` line.
  };
  /// A run whose findings are not in the case's result yet.
  struct Outcome : ScriptOutcome {
    Basis basis = Basis::certain;

    /// Returns the first finding that fails, or null.
    const Finding* first_failure() const;
  };

  static Settings read_settings(SettingsTable& table);
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);

  PortalsPair(Attempt& on, const Settings& given, const Needs& needs);
  /// Each script starts new processes, so it is the script's first message that proves the path.
  void warm_up() {}
  void conclude() { monitor_.conclude(); }

  /// Makes the calls on new processes, after the preamble, and judges the log.
  Outcome run(const PtlLines& calls);
  /// Makes a run's findings those of the case.
  void report(const Outcome& outcome);

  Attempt& attempt;
  const Settings& settings;

 private:
  PortalsHosts hosts_;
  TransportMonitor monitor_;
};

/// Returns the calls as a whole script. Unless they open the processes themselves, they get a
/// preamble that does so, and that ends with one small put which wants an ack. That put proves the
/// path, and is how Portails4 must be greeted.
PtlLines with_preamble(const PtlLines& calls);

}  // namespace wireproof
