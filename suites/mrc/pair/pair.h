#pragma once

#include "engine/core/suite.h"

namespace wireproof {

/// Returns the cases between two MRC NICs.
Recipes mrc_pair_cases();

}  // namespace wireproof
