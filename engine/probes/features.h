#pragma once

#include "engine/probes/switch_settings.h"
#include "harness/run/case.h"

namespace wireproof {

/// Returns the pieces that make up these features, in the order in which to apply them. Throws
/// Unsupported if the testbed lacks a port, an address or a link for one.
std::vector<Configuration> configuration_for(const std::vector<std::string>& features,
                                             const Testbed& testbed,
                                             const SwitchSettings& settings);

}  // namespace wireproof
