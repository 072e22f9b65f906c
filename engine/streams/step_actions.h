#pragma once

#include "engine/streams/scenario.h"
#include "harness/run/case.h"

namespace wireproof {

/// The fault that a step on a link applies or lifts.
LinkFault link_fault(const Step& step);

std::string label_of(const Step& step, const Testbed& testbed);

/// Throws Unsupported or MissingCapability unless the testbed can carry out every step.
void require_faults(const std::vector<Step>& timeline, const CaseContext& context);

/// Restarts the step's device, after installing its image if it is an upgrade. Adds the findings
/// on the new version and on a declared capability.
FaultInjector::Restart restart_for(const Step& step, CaseContext& context);

/// Tells of the streams and goes through the faults, with no traffic.
void rehearse(const Scenario& scenario, CaseContext& context);

}  // namespace wireproof
