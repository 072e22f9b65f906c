#pragma once

#include <memory>

#include "harness/base/communicator.h"

namespace wireproof {

/// Returns whether mpirun or srun has started several of this program.
bool is_one_of_several();
/// Starts MPI and returns its world communicator. A process can do this only once.
std::unique_ptr<Communicator> join_mpi_world();

}  // namespace wireproof
