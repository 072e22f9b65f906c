#pragma once

#include "harness/run/rig.h"

// A command that mpirun or srun starts on several tester hosts runs in the first process, which
// leads. The others work their own ports for it.
namespace wireproof {

class HostServices;

/// Joins the other processes, if there are any. In a worker it does what the leader asks, and
/// returns true once the run is over. Besides ports, streams and jobs, it offers `services`.
bool serve_as_worker(Rig& rig, const HostServices& services);
bool serve_as_worker(Rig& rig);

/// Confirms that each port's host has one process, with this build and these ports. Throws
/// TesterError.
void check_workers(const Rig& rig);

/// Has the workers open their ports, and gives the leader's rig a stand-in for each.
void connect_workers(Rig& rig);

}  // namespace wireproof
