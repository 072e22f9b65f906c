#pragma once

#include "engine/core/suite.h"

namespace wireproof {

/// Returns neighbours/watch, which has a case for each transport with a UDP port of its own.
Recipes tap_cases();

}  // namespace wireproof
