#pragma once

#include <functional>
#include <random>

#include "harness/wire/portals/portals_log.h"

namespace wireproof {

/// Returns appends, puts, gets and atomics on table 5, which are drawn so that they often match.
/// They keep to what the specification settles.
PtlLines random_portals_calls(std::mt19937& random, std::size_t count);

/// Takes out calls for as long as the rest `still_fails`, which is asked at most `tries` times.
PtlLines shrink(PtlLines calls, const std::function<bool(const PtlLines&)>& still_fails,
                std::size_t tries);

}  // namespace wireproof
