#pragma once

#include "engine/core/suite.h"

namespace wireproof {

/// Returns the case of a scenario file that has `streams`. With a testbed, the names in the file
/// must be that one's. Throws InputError.
Case stream_case(const Node& document, const Settings& overrides, const Testbed* testbed);

}  // namespace wireproof
