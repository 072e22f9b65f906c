#pragma once

#include "checkers/figures/limits.h"
#include "harness/config/settings.h"

namespace wireproof {

/// What the switch and SRv6 cases take. docs/switch.md describes each.
struct SwitchSettings {
  struct Classes {
    std::size_t priority = 0;  ///< the lossless one
    std::uint8_t lossless = 0;
    std::uint8_t lossy = 0;
    std::uint8_t control = 0;
    std::uint8_t trimmable = 0;
    std::uint8_t no_trim = 0;
    std::uint8_t trimmed = 0;
    std::uint8_t last_hop = 0;
  };
  struct Marking {
    double low = 0;
    double high = 0;
    double probability = 0;
  };
  struct Watchdog {
    Duration detection{};
    Duration restoration{};
    Duration slack{};
  };
  struct Tunnels {
    bool needs_icmp = false;
    bool copies_ecn = true;
    std::optional<bool> uniform_dscp;
    std::optional<bool> uniform_hop_limit;
    std::uint32_t most_segments = 0;
  };

  Duration reply_timeout{};
  Duration quiet_time{};
  Duration settle_time{};
  Duration recovery_timeout{};
  BitRate bottleneck;
  double max_burst = 0;
  Classes dscp;
  Marking marking;
  Watchdog watchdog;
  Tunnels tunnels;
  std::optional<std::set<std::string>> hashed_fields;
  NamedLimits limits;

  BitRate times_bottleneck(double factor) const { return {factor * bottleneck.bps}; }
};

inline constexpr std::array hashable_fields{"source-address",
                                            "destination-address",
                                            "source-port",
                                            "destination-port",
                                            "flow-label",
                                            "dscp",
                                            "ecn",
                                            "queue-pair",
                                            "psn"};

/// With their defaults.
Settings switch_settings();
/// Throws InputError.
SwitchSettings read_switch_settings(const Settings& overrides);

}  // namespace wireproof
