#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// A link that goes down or silent and comes back, or a switch that restarts.
struct TimedFault {
  const LinkConfig* link = nullptr;
  const DeviceConfig* device = nullptr;
  LinkFault kind = LinkFault::down;

  std::string label() const;
  /// Throws Unsupported or MissingCapability unless the testbed can do it.
  void require(const FaultInjector& faults) const;
  /// The packets that have crossed what it will hit. Nothing if that cannot be read.
  std::optional<std::uint64_t> packets_across(Rig& rig) const;
  /// Calls `meanwhile` while a link's fault lasts, and `repairing` as the repair begins.
  std::pair<Change, Change> play(FaultInjector& faults,
                                 const std::function<void(const Change&)>& meanwhile,
                                 const std::function<void()>& repairing) const;
};

/// For a dry run: says what the traffic would be, and plays the faults without it.
void rehearse_faults(CaseContext& context, const std::string& traffic,
                     const std::vector<TimedFault>& faults);

}  // namespace wireproof
