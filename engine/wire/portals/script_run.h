#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// Who plays the two processes.
enum class PortalsCast { two_hosts, tester_as_initiator, tester_as_target };

struct ScriptSettings {
  Duration reply_timeout{};
  Duration recovery_timeout{};
  Duration quiet_time{};
  std::uint64_t wire_loss = 0;  ///< percent, under every script
};

/// What came of one run of a script.
struct ScriptOutcome {
  PtlLines log;
  CaseResult result;
  Evidence evidence;
  Totals totals;
};

/// The lines that start a script which does not open the processes itself. They end with one small
/// put that wants an ack, which proves the path and is how Portails4 must be greeted.
PtlLines portals_preamble();

/// Makes the calls on new processes, waits after each for what should come of it, and judges the
/// log. Throws Unsupported, Inconclusive or TesterError.
ScriptOutcome run_portals_script(CaseContext& context, const ScriptSettings& settings,
                                 PortalsCast cast, const PtlLines& script);

}  // namespace wireproof
