#pragma once

#include "engine/core/suite.h"

namespace wireproof {

// In these cases the tester is the NIC's requester.
Recipes mrc_placement_cases();
Recipes mrc_error_cases();
Recipes mrc_sack_cases();
Recipes mrc_control_cases();

// In these the tester is the NIC's responder.
Recipes mrc_sending_cases();
Recipes mrc_resending_cases();
Recipes mrc_retry_cases();
Recipes mrc_window_cases();
Recipes mrc_entropy_cases();

// In these the tester is the wire between two NICs.
Recipes mrc_pair_cases();

// In these the tester plays every endpoint of a fabric with several planes.
Recipes mrc_resilience_cases();
Recipes mrc_sweep_cases();

}  // namespace wireproof
