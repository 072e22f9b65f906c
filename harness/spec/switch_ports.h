#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What is asked of one switch's pauses, of the counters that show congestion, of the checksums
/// that it rewrites, and of its ports of mixed speeds. switching.h has the basic rules of PFC.
namespace wireproof::switch_ports {

inline constexpr Requirement lossless_for_any_ecn{
    "ROCE-PFC-07", Level::policy, "its configuration",
    "A lossless class that is also marked loses nothing, whatever its packets' ECN bits"};
inline constexpr Requirement obeys_any_form{
    "ROCE-PFC-08", Level::policy, "its configuration",
    "A pause is obeyed whatever its source address, and whichever other priorities it names"};
inline constexpr Requirement ignores_link_pause{"ROCE-PFC-09", Level::must,
                                                "IEEE 802.1Qbb, second-hand",
                                                "A port with PFC ignores an 802.3x PAUSE"};
inline constexpr Requirement watchdog_needs_storm{
    "ROCE-PFC-10", Level::policy, "its configuration",
    "The watchdog does not fire while each pause ends well within its detection time"};

inline constexpr Requirement obeys_link_pause{
    "SW-PAUSE-01", Level::must, "IEEE 802.3 annex 31B, second-hand",
    "With link-level flow control, a PAUSE stops every class in time and for the stated time"};
inline constexpr Requirement sends_link_pause{
    "SW-PAUSE-02", Level::policy, "its configuration",
    "With link-level flow control, congestion draws well-formed PAUSE frames, and no loss"};

inline constexpr Requirement counts_marks{"SW-CNT-01", Level::policy, "the operator's policy",
                                          "The counter of ECN marks agrees with the wire"};
inline constexpr Requirement counts_pauses{
    "SW-CNT-02", Level::policy, "the operator's policy",
    "The counters of pause frames, received and sent, agree with the wire"};

inline constexpr Requirement ipv4_checksum{
    "SW-SUM-01", Level::must, "RFC 791 §3.1",
    "An IPv4 header that the switch changes has a right checksum, for any length and address"};

inline constexpr Requirement crosses_speeds{
    "SW-SPEED-01", Level::policy, "its configuration",
    "Frames of any size pass whole and in order between ports of different speeds"};
inline constexpr Requirement lossless_into_slow_port{
    "SW-SPEED-02", Level::policy, "its configuration",
    "A fast port that overloads a slow one is paused, and loses nothing of the lossless class"};
inline constexpr Requirement quanta_at_own_speed{"SW-SPEED-03", Level::must,
                                                 "IEEE 802.1Qbb, second-hand",
                                                 "Each port times a pause at its own speed"};

inline constexpr std::array all{lossless_for_any_ecn, obeys_any_form,          ignores_link_pause,
                                watchdog_needs_storm, obeys_link_pause,        sends_link_pause,
                                counts_marks,         counts_pauses,           ipv4_checksum,
                                crosses_speeds,       lossless_into_slow_port, quanta_at_own_speed};

}  // namespace wireproof::switch_ports
