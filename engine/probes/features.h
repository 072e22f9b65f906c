#pragma once

#include "engine/probes/switch_settings.h"
#include "harness/run/case.h"

namespace wireproof {

/// Returns the pieces that make up these features, in the order in which to apply them. Throws
/// Unsupported if the testbed lacks a port, an address or a link for one.
std::vector<Configuration> configuration_for(const std::vector<std::string>& features,
                                             const Testbed& testbed,
                                             const SwitchSettings& settings);

/// Applies those that the testbed does not declare, and gives them time to take effect. It applies
/// none unless the profiles have scripts for all.
void configure(CaseContext& context, const std::vector<Configuration>& pieces,
               Duration settle_time);

}  // namespace wireproof
