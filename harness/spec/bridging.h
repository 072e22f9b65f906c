#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What is asked of VLANs and of link aggregation. The SW- ids are wireproof's own.
namespace wireproof::bridging {

inline constexpr Requirement vlan_delivery{
    "SW-VLAN-01", Level::must, "IEEE 802.1Q, second-hand",
    "A frame reaches the ports of its VLAN that it is meant for, and reaches each once"};
inline constexpr Requirement vlan_tagging{
    "SW-VLAN-02", Level::must, "IEEE 802.1Q, second-hand",
    "A frame leaves tagged or untagged as its port is declared, and otherwise unchanged"};
inline constexpr Requirement vlan_isolation{
    "SW-VLAN-03", Level::must, "IEEE 802.1Q, second-hand",
    "No frame leaves by a port outside its VLAN, or by the port where it came in"};
inline constexpr Requirement ingress_filtering{
    "SW-VLAN-04", Level::policy, "its configuration",
    "A port takes in no frame for a VLAN of which it is not a member"};

inline constexpr Requirement lag_balance{"SW-LAG-01", Level::policy, "the operator's limit",
                                         "Many flows are spread evenly over a LAG's members"};
inline constexpr Requirement member_fails{
    "SW-LAG-02", Level::policy, "the operator's limit",
    "When a member fails, its flows move to the others within the limit"};
inline constexpr Requirement member_is_removed{
    "SW-LAG-03", Level::policy, "the operator's limit",
    "When a member is removed by configuration, the flows of both ends leave it within the limit"};
inline constexpr Requirement member_returns{"SW-LAG-04", Level::policy, "the operator's limit",
                                            "A member that is repaired or added is used again, and "
                                            "its return costs no more than the limit"};
inline constexpr Requirement avoids_dead_member{
    "SW-LAG-05", Level::must, "IEEE 802.1AX, second-hand",
    "In a warm restart, no flow is sent to a member that cannot carry it"};
inline constexpr Requirement lag_outlasts_restart{
    "SW-LAG-06", Level::policy, "the operator's limit",
    "A LAG with a member down forwards through a warm restart, within the limit"};

inline constexpr std::array all{
    vlan_delivery, vlan_tagging,      vlan_isolation, ingress_filtering,  lag_balance,
    member_fails,  member_is_removed, member_returns, avoids_dead_member, lag_outlasts_restart};

}  // namespace wireproof::bridging
