#pragma once

#include "harness/run/case.h"

namespace wireproof {

Settings watch_settings();
/// For each transport with a port of its own, a case that judges what a tap shows of it. Throws
/// InputError for a bad setting.
std::vector<Case> watch_cases(const Settings& overrides);

}  // namespace wireproof
