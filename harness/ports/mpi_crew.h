#pragma once

#include <memory>

#include "harness/base/crew.h"

namespace wireproof {

/// Whether mpirun or srun has started several of this program.
bool is_one_of_several();
/// Starts MPI, which can be done once.
std::unique_ptr<Crew> join_mpi_crew();

}  // namespace wireproof
