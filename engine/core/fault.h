#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// A link that goes down or silent, or a switch that restarts.
struct Fault {
  const LinkConfig* link = nullptr;
  LinkFault kind = LinkFault::down;
  const DeviceConfig* device = nullptr;
  std::string restart_kind;  ///< It is cold, fast, warm or power.

  static Fault on_link(const LinkConfig& link, LinkFault kind = LinkFault::down) {
    return {.link = &link, .kind = kind};
  }
  static Fault restart_of(const DeviceConfig& device, const std::string& kind = "cold") {
    return {.device = &device, .restart_kind = kind};
  }

  bool is_restart() const { return device != nullptr; }
  /// Returns a name for reports, such as "leaf1-spine1 down" or "restart of spine1".
  std::string label() const;
  /// Throws Unsupported or MissingCapability unless the testbed can apply it.
  void require(const FaultInjector& injector) const;
  /// Applies it and undoes it with no traffic, for a dry run.
  void rehearse(FaultInjector& injector) const;
};

}  // namespace wireproof
