#pragma once

#include "engine/peers/collectives/job.h"

namespace wireproof {

/// Returns the tester's ports that are cabled to any of these NICs.
std::vector<const PortConfig*> ports_cabled_to(const Testbed& testbed,
                                               const std::vector<const DeviceConfig*>& nics);

/// Has the NICs' agents run a job, and returns when each has ended or stood still for `patience`.
/// Where the NICs are cabled to the tester, it stands in for their switch. Each rank's times are
/// counted from the end of its first iteration, since every host has a clock of its own.
JobReport run_between_nics(Attempt& attempt, const std::vector<const DeviceConfig*>& nics,
                           const JobSpec& spec, Duration patience);

}  // namespace wireproof
