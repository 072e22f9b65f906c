#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// From here on the rig's devices are sent nothing. They print each command that would change them,
/// and each question the first time, and answer as if all went well.
void pretend(Rig& rig);

/// Prints what a run of the cases would do, on a rig that pretends.
void rehearse_run(std::vector<Case> cases, Rig& rig);

}  // namespace wireproof
