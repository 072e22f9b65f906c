#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace wireproof {

/// Those of `link_counter_names` that a device reports for one interface.
using LinkCounters = std::map<std::string, std::uint64_t>;

inline constexpr std::array link_counter_names{
    "rx-packets",    "tx-packets",      "rx-drops",        "tx-drops",   "fcs-errors",
    "fec-corrected", "fec-uncorrected", "carrier-changes", "ecn-marked", "rx-pauses",
    "tx-pauses",     "rx-link-pauses",  "tx-link-pauses"};

}  // namespace wireproof
