#pragma once

#include "engine/core/suite.h"

namespace wireproof {

/// Returns the case of a scenario file with `transfers`, which run between two RoCE NICs. With a
/// testbed, the NICs that the file names must be that one's. Throws InputError.
Case transfer_case(const Node& document, const Settings& overrides, const Testbed* testbed);

}  // namespace wireproof
