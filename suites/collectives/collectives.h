#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes all_reduce_cases();
/// These are the cases whose ids lie directly under collectives/.
Recipes collective_cases();
Recipes nic_collective_cases();

}  // namespace wireproof
