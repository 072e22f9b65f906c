#pragma once

#include "harness/run/case.h"
#include "suites/roce/transfer_scenario.h"

namespace wireproof {

/// Runs a scenario between two NICs, and judges it.
void run_transfers(const TransferScenario& scenario, CaseContext& context);

}  // namespace wireproof
