#pragma once

#include <string>

#include "harness/results/results.h"

namespace wireproof {

// Each returns an SVG element that holds numbers and fixed words only.

/// The delivered and offered rates against time, with the fault marked.
std::string plot_fault(const FaultRecord& fault);

/// Series N has the class of `series_class(N)`, for a legend.
std::string plot_chart(const Chart& chart);
std::string series_class(const Chart& chart, std::size_t index);

}  // namespace wireproof
