#pragma once

#include <string>

#include "harness/history/results.h"

namespace wireproof {

/// An SVG element: the delivered and offered rates against time, with the fault marked. It holds
/// numbers and fixed words only.
std::string plot_fault(const FaultRecord& fault);

}  // namespace wireproof
