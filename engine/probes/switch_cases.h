#pragma once

#include "engine/probes/switch_trial.h"

namespace wireproof {

struct SwitchCase {
  std::string id;
  std::string title;
  std::vector<Requirement> rules;
  std::vector<std::string> ports;  ///< their roles, besides host1
  std::vector<std::string> needs;  ///< features of the configuration
  std::function<void(SwitchTrial&)> script;
  /// Throws unless the testbed can apply the case's faults. In a dry run it also goes through them.
  std::function<void(CaseContext&, const SwitchSettings&, bool dry_run)> faults;
};
using SwitchCases = std::vector<SwitchCase>;

SwitchCases srv6_endpoint_cases();
SwitchCases srv6_usid_cases();
SwitchCases srv6_tunnel_cases();
SwitchCases srv6_load_cases();
SwitchCases marking_cases();
SwitchCases buffer_cases();
SwitchCases pause_cases();
SwitchCases lossless_cases();
SwitchCases watchdog_cases();
SwitchCases trimming_cases();
SwitchCases ecmp_cases();
SwitchCases placement_cases();

/// Throws InputError for a bad setting.
Case make_case(const SwitchCase& test, const Settings& overrides);

/// The `faults` of a case that restarts the switch in this way.
decltype(SwitchCase::faults) restarts(const std::string& kind);

}  // namespace wireproof
