#pragma once

#include "engine/dialogue/mrc/mrc_cases.h"

namespace wireproof {

/// The cases between two MRC NICs. Throws InputError for a bad setting.
std::vector<Case> mrc_pair_cases(const Settings& overrides);

}  // namespace wireproof
