#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What is asked of one switch's queues and choice of paths. The SW- ids are wireproof's own.
namespace wireproof::switching {

inline constexpr std::string_view as_configured = "its configuration";
inline constexpr std::string_view by_limit = "the operator's limit";

inline constexpr Requirement marking_curve{
    "ROCE-ECN-01", Level::policy, as_configured,
    "Marking follows the configured curve, and begins before any pause"};
inline constexpr Requirement marks_only_ect{"ROCE-ECN-02", Level::must, "RFC 3168 §5",
                                            "Not-ECT is never marked, and CE is never cleared"};
inline constexpr Requirement marks_cleanly{"ROCE-ECN-03", Level::must, "IBTA CA17-22, second-hand",
                                           "A marked packet keeps a valid iCRC and IPv4 checksum"};
inline constexpr Requirement obeys_pause{
    "ROCE-PFC-01", Level::must, "IEEE 802.1Qbb, second-hand",
    "A paused priority stops in time and for the stated time, while the others flow"};
inline constexpr Requirement pause_timer{
    "ROCE-PFC-02", Level::must, "IEEE 802.1Qbb, second-hand",
    "A new time replaces the running one, 0 resumes, and one without its bit is ignored"};
inline constexpr Requirement pause_scope{
    "ROCE-PFC-03", Level::must, "IEEE 802.1Qbb, second-hand",
    "A pause for a priority without PFC does nothing, and no pause frame is relayed"};
inline constexpr Requirement lossless =
    vital({"ROCE-PFC-04", Level::should, "IBTA A17.9.1, second-hand",
           "Congestion draws well-formed pauses for lossless priorities alone, and no loss"});
inline constexpr Requirement watchdog_fires{
    "ROCE-PFC-05", Level::policy, as_configured,
    "The watchdog fires once, after its detection time, and holds until the storm ends"};
inline constexpr Requirement watchdog_restores{
    "ROCE-PFC-06", Level::policy, as_configured,
    "After a storm the queue is restored in time, and other ports and queues are unharmed"};

inline constexpr Requirement marking_thresholds{
    "MRC-SW-01", Level::must, "MRC 1.0 §9.3.1",
    "Marking starts at the low threshold, and is certain above the high one"};
inline constexpr Requirement trims{
    "MRC-SW-02", Level::may, "MRC 1.0 §7.5.3",
    "A trimmable packet with no room is trimmed, and sent on the high queue"};
inline constexpr Requirement trim_size =
    vital({"MRC-SW-03", Level::should, "MRC 1.0 §7.5.3",
           "A trim keeps the BTH and TSETH in every encapsulation"});
inline constexpr Requirement trim_keeps_length{"MRC-SW-04", Level::must,
                                               "MRC 1.0 §7.5.5.2, implied",
                                               "A trim leaves the UDP length as it was"};
inline constexpr Requirement trim_scope =
    vital({"MRC-SW-05", Level::should, "MRC 1.0 §7.5.5.1",
           "NO_TRIM and control packets are never trimmed, and control gets ahead"});
inline constexpr Requirement last_hop_trim{"MRC-SW-06", Level::may, "MRC 1.0 table 7-7",
                                           "A trim at the last hop has a DSCP of its own"};
inline constexpr Requirement forwards_nacks{
    "MRC-SW-07", Level::must, "MRC 1.0 §7.5.5.6, implied",
    "A NACK whose UDP length is larger than itself is forwarded unchanged"};
inline constexpr Requirement steady_paths =
    vital({"MRC-SW-08", Level::should, "MRC 1.0 §9.3.3, implied",
           "One entropy value keeps one path, and many use every path"});
inline constexpr Requirement structured_paths{
    "MRC-SW-09", Level::must, "MRC 1.0 §9.1, implied",
    "The egress port follows this hop's field of a structured entropy value"};
inline constexpr Requirement routes_mrc{
    "MRC-SW-10", Level::must, "MRC 1.0 §9.3.5, implied",
    "MRC in uSID containers is shifted, takes its SRH segment at the end, and stays intact"};

inline constexpr Requirement buffer_depth{"SW-BUF-01", Level::policy, "method of RFC 8239 §4",
                                          "A queue holds a burst of the required size"};
inline constexpr Requirement headroom{
    "SW-BUF-02", Level::policy, by_limit,
    "After its pause, a port still takes in the required headroom"};
inline constexpr Requirement incast_fairness{"SW-FAIR-01", Level::policy, by_limit,
                                             "Senders to one port get like shares"};
inline constexpr Requirement spares_bystanders{"SW-ISO-01", Level::policy,
                                               "method of RFC 2889 §5.5",
                                               "Congestion costs another class or port no packet"};
inline constexpr Requirement balance{"SW-ECMP-01", Level::policy, by_limit,
                                     "Many flows are spread evenly over equal paths"};
inline constexpr Requirement hashed_fields{
    "SW-ECMP-02", Level::policy, as_configured,
    "The path depends on the declared header fields, and on no others"};
inline constexpr Requirement unpolarised{
    "SW-ECMP-03", Level::policy, by_limit,
    "The flows that one tier sends to a switch are spread evenly by that switch"};
inline constexpr Requirement takes_pin{"SW-PIN-01", Level::policy, as_configured,
                                       "Each pinned flow takes its planned link"};
inline constexpr Requirement takes_backup{
    "SW-PIN-02", Level::policy, as_configured,
    "When its link fails, a pinned flow moves to its backup within the limit"};
inline constexpr Requirement leaves_other_pins{
    "SW-PIN-03", Level::policy, as_configured,
    "The flows on other links neither move nor lose a packet"};
inline constexpr Requirement returns_to_pin{
    "SW-PIN-04", Level::policy, as_configured,
    "A pinned flow returns to its link once that is repaired"};

inline constexpr std::array all{
    marking_curve,  marks_only_ect,  marks_cleanly,     obeys_pause,       pause_timer,
    pause_scope,    lossless,        watchdog_fires,    watchdog_restores, marking_thresholds,
    trims,          trim_size,       trim_keeps_length, trim_scope,        last_hop_trim,
    forwards_nacks, steady_paths,    structured_paths,  routes_mrc,        buffer_depth,
    headroom,       incast_fairness, spares_bystanders, balance,           hashed_fields,
    unpolarised,    takes_pin,       takes_backup,      leaves_other_pins, returns_to_pin};

}  // namespace wireproof::switching
