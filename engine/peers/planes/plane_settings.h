#pragma once

#include "checkers/figures/limits.h"
#include "engine/peers/planes/fabric_map.h"
#include "harness/config/settings.h"

namespace wireproof {

/// What the resilience cases and the sweep take. docs/mrc.md describes each.
struct PlaneSettings {
  double load = 0;  ///< the share of each port's line rate that an endpoint sends
  std::optional<EntropyMode> mode;
  std::size_t entropy_values = 0;
  Duration base_rtt{};
  std::uint32_t timeout = 0;  ///< the exponent
  std::uint8_t data_dscp = 0;
  std::uint8_t control_dscp = 0;
  std::uint8_t trimmed_dscp = 0;
  std::uint8_t last_hop_dscp = 0;
  Duration steady{};  ///< between faults
  Duration flap_length{};
  Duration recovery_timeout{};
  Duration quiet_time{};
  std::uint32_t flaps = 0;
  double loss = 0;
  std::uint32_t probes_per_link = 0;
  NamedLimits limits;
};

/// With their defaults.
Settings plane_settings();
/// Throws InputError.
PlaneSettings read_plane_settings(const Settings& overrides);

}  // namespace wireproof
