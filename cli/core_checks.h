#pragma once

#include "harness/results/diagnosis.h"
#include "harness/run/rig.h"

namespace wireproof {

/// Says whether this host's packet threads can carry its ports at line rate in both directions. It
/// runs `wireproof bench` briefly, on virtual ports, so nothing is sent. The ports must be open.
std::vector<Diagnosis> check_cores(const Rig& rig);

}  // namespace wireproof
