#pragma once

#include <functional>
#include <map>
#include <memory>

#include "harness/base/loop.h"
#include "harness/config/testbed.h"
#include "harness/devices/change.h"
#include "harness/devices/device.h"

namespace wireproof {

using Devices = std::map<std::string, std::unique_ptr<Device>>;

enum class LinkFault { down, black_hole };

/// Applies faults, confirms that they took effect, and undoes them. A fault that does not show
/// throws Inconclusive; an undo that does not show throws RestoreError.
class FaultInjector {
 public:
  FaultInjector(const Testbed& testbed, Devices& devices, Loop& loop)
      : testbed_(testbed), devices_(devices), loop_(loop) {}

  /// Each throws Unsupported unless the testbed can do it.
  void require(LinkFault fault, const LinkConfig& link) const;
  void require_restart(const DeviceConfig& device) const;

  /// The link must be healthy: a fault that was there before is neither used nor undone.
  Change apply(LinkFault fault, const LinkConfig& link);
  Change undo(LinkFault fault, const LinkConfig& link);

  struct Restart {
    Change down;             ///< confirmed when the device stops answering, or has a new boot id
    Change back;             ///< from its first answer with a new boot id until its links are up
    bool seen_away = false;  ///< it failed to answer in between
  };
  Restart restart(const DeviceConfig& device);

  /// Undoes every fault still in force, the latest first. It tries them all before it throws.
  void undo_all();

 private:
  struct Active {
    LinkFault fault;
    const LinkConfig* link;
    bool operator==(const Active&) const = default;
  };

  Device& device_at(const LinkEnd& end) const { return *devices_.at(end.device); }
  void require(const std::string& device, Capability capability) const;
  bool carrier_is(const LinkConfig& link, bool up) const;
  bool in_force(LinkFault fault, const LinkConfig& link) const;
  bool healthy(LinkFault fault, const LinkConfig& link) const;
  void command(LinkFault fault, const LinkConfig& link, bool on) const;
  Duration link_timeout(const LinkConfig& link) const;
  void await_links(const std::vector<const LinkConfig*>& links, const DeviceConfig& device);

  const Testbed& testbed_;
  Devices& devices_;
  Loop& loop_;
  std::vector<Active> active_;
};

}  // namespace wireproof
