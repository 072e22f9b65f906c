#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes mesh_cases();

}  // namespace wireproof
