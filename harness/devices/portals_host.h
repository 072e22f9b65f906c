#pragma once

#include <memory>

#include "harness/base/loop.h"
#include "harness/config/device_config.h"
#include "harness/wire/portals/portals_log.h"

namespace wireproof {

/// A host on which one Portals process runs at a time.
class PortalsHost {
 public:
  virtual ~PortalsHost() = default;
  /// Makes the calls with no wait between them, and reports what has happened since the last time.
  /// An `open` starts a new process. It waits in the loop, and throws TesterError.
  virtual PtlLines perform(const PtlLines& calls) = 0;
  /// Ends the process.
  virtual void close() = 0;
};

/// A host that is reached through the Portals agent.
std::unique_ptr<PortalsHost> make_portals_agent(const DeviceConfig& device, Loop& loop);

}  // namespace wireproof
