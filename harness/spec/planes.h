#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What wireproof asks of a multi-plane fabric under MRC. The ids are its own.
namespace wireproof::planes {

inline constexpr std::string_view operators_limit = "the operator's limit";

inline constexpr Requirement survives{"PLN-01", Level::must, "MRC 1.0 §9.3",
                                      "A transfer outlasts each fault, with every byte right"};
inline constexpr Requirement goodput{
    "PLN-02", Level::policy, operators_limit,
    "Through faults, the goodput keeps the required share of what the ports allow"};
inline constexpr Requirement leaves_in_time{
    "PLN-03", Level::policy, operators_limit,
    "Data stops being lost on a dead path within the limit"};
inline constexpr Requirement returns_in_time{"PLN-04", Level::policy, operators_limit,
                                             "A repaired path carries data again within the limit"};
inline constexpr Requirement few_needless_resends{"PLN-05", Level::policy, operators_limit,
                                                  "Few packets are resent that had not been lost"};
inline constexpr Requirement fair_incast{
    "PLN-06", Level::policy, operators_limit,
    "Senders to one endpoint get like shares, and a bystander keeps its rate"};
inline constexpr Requirement sound_links{"PLN-07", Level::must, "source routes of MRC 1.0 §9.3.5",
                                         "Every link passes packets intact, both ways"};

inline constexpr std::array all{
    survives,    goodput,    leaves_in_time, returns_in_time, few_needless_resends,
    fair_incast, sound_links};

}  // namespace wireproof::planes
