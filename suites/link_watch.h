#pragma once

#include "harness/run/case.h"

namespace wireproof {

using CaseBody = std::function<void(CaseContext&)>;

/// Reads the devices' link counters around a case, and judges them. For a case of `streams` it also
/// polls them meanwhile; other cases time single packets, and get only the findings that object.
CaseBody with_link_watch(CaseBody body, bool streams);

}  // namespace wireproof
