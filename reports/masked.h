#pragma once

#include "harness/results/results.h"

namespace wireproof {

/// Returns a copy for the reports, with the secrets masked in its free text. The ids, names,
/// verdicts and figures that a gate or a baseline acts on are left as they are.
RunResult masked(RunResult run);

}  // namespace wireproof
