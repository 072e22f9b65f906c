#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes srv6_endpoint_cases();
Recipes srv6_usid_cases();
Recipes srv6_position_cases();
Recipes srv6_checksum_cases();
Recipes srv6_headend_cases();
Recipes srv6_tunnel_cases();
Recipes srv6_load_cases();
Recipes srv6_operations_cases();

}  // namespace wireproof
