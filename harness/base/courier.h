#pragma once

#include <functional>
#include <memory>

#include "harness/base/communicator.h"
#include "harness/base/time.h"

namespace wireproof {

/// MPI aborts a process whose peer has died, and the launcher soon kills the rest. But the leader
/// has faults to undo, and a worker has ports to put back. So the process forks here. The one that
/// the launcher knows becomes a courier: it calls `join`, passes messages and stop signals on, and
/// exits with the status of the other. That other one returns, in a session of its own, and its
/// communicator reports the courier's death by `has_ended`.
///
/// The courier of a worker that crashes stays for `linger`, so that the leader can find out which
/// host fell silent. There must be no other thread yet. Throws TesterError.
std::unique_ptr<Communicator> join_through_courier(
    const std::function<std::unique_ptr<Communicator>()>& join, Duration linger);

}  // namespace wireproof
