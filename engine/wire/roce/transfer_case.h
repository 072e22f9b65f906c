#pragma once

#include "engine/wire/roce/transfer_scenario.h"
#include "harness/run/case.h"

namespace wireproof {

/// Runs a scenario between two NICs, and judges it.
void run_transfers(const TransferScenario& scenario, CaseContext& context);

}  // namespace wireproof
