#pragma once

#include "engine/peers/planes/plane_settings.h"
#include "harness/run/case.h"

namespace wireproof {

/// mrc/resilience and mrc/sweep. Throws InputError for a bad setting.
std::vector<Case> plane_cases(const Settings& overrides);

/// Probes every declared link by source route.
void sweep_links(CaseContext& context, const PlaneSettings& settings);
/// Throws Unsupported unless the testbed can be swept.
void require_sweepable(const Testbed& testbed);

}  // namespace wireproof
