#pragma once

#include "engine/core/suite.h"

namespace wireproof {

Recipes vlan_cases();
Recipes lag_cases();
Recipes ecn_marking_cases();
Recipes ecn_buffer_cases();
Recipes qos_map_cases();
Recipes qos_scheduling_cases();
Recipes burst_size_cases();
Recipes burst_load_cases();
Recipes pfc_pause_cases();
Recipes pfc_lossless_cases();
Recipes pfc_watchdog_cases();
Recipes ecn_counter_cases();
Recipes pfc_frame_cases();
Recipes link_pause_cases();
Recipes mixed_speed_cases();
Recipes trimming_cases();
Recipes usid_path_cases();
Recipes ecmp_cases();
Recipes placement_cases();

}  // namespace wireproof
