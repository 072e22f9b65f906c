#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes mrc_resilience_cases();
Recipes mrc_sweep_cases();

}  // namespace wireproof
