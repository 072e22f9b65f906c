#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// Portals 4.3. Its section numbers are known at second hand. The PFB ids are wireproof's own.
namespace wireproof::portals {

inline constexpr Requirement match_bits{
    "PTL-MATCH-01", Level::must, "Portals 4.3 §2.5.2",
    "Bits outside ignore_bits must be equal, and those inside do not count"};
inline constexpr Requirement earliest_wins{"PTL-MATCH-02", Level::must, "Portals 4.3 §2.5",
                                           "Of the entries that match, the earliest appended wins"};
inline constexpr Requirement overflow_last{
    "PTL-MATCH-03", Level::must, "Portals 4.3 §2.5.2",
    "The overflow list is used only if no priority entry matches, and the ack names the list"};
inline constexpr Requirement no_match{
    "PTL-MATCH-04", Level::must, "Portals 4.3 §2.8",
    "A message that matches nothing is dropped and counted, with no target event"};
inline constexpr Requirement match_source{
    "PTL-MATCH-05", Level::must, "Portals 4.3 §2.5.1, §2.5.2",
    "An entry for another source is skipped; without matching, the head of the list wins"};
inline constexpr Requirement moves_data{
    "PTL-DATA-01", Level::must, "Portals 4.3 §3.15",
    "Put and get move exactly mlength bytes at the offset, and hdr_data arrives intact"};
inline constexpr Requirement truncates{
    "PTL-TRUNC-01", Level::must, "Portals 4.3 §3.12",
    "An oversized request is cut to fit, and its event keeps rlength"};
inline constexpr Requirement no_truncate{
    "PTL-TRUNC-02", Level::must, "Portals 4.3 §3.12",
    "A NO_TRUNCATE entry is skipped if it is too small, and takes an exact fit"};
inline constexpr Requirement past_the_end{
    "PTL-TRUNC-03", Level::must, "Portals 4.3 §3.11",
    "An offset at or past the end succeeds with an mlength of 0"};
inline constexpr Requirement use_once{
    "PTL-UNLINK-01", Level::must, "Portals 4.3 §3.12",
    "A USE_ONCE entry takes one message, and AUTO_UNLINK follows its event"};
inline constexpr Requirement packs{
    "PTL-LOCAL-01", Level::must, "Portals 4.3 §3.12",
    "A MANAGE_LOCAL entry ignores the request's offset, and packs messages back to back"};
inline constexpr Requirement min_free{
    "PTL-LOCAL-02", Level::must, "Portals 4.3 §3.12",
    "An entry is unlinked when its free space is below min_free, and not when equal"};
inline constexpr Requirement late_match{
    "PTL-OVF-01", Level::must, "Portals 4.3 §2.5.2",
    "A late append raises an overflow event that points into the overflow buffer"};
inline constexpr Requirement never_linked{
    "PTL-OVF-02", Level::must, "Portals 4.3 §3.13.1",
    "A USE_ONCE append that hits a header raises AUTO_UNLINK and no LINK"};
inline constexpr Requirement auto_free{
    "PTL-OVF-03", Level::must, "Portals 4.3 §3.13.1",
    "AUTO_FREE follows the unlink and the entry's last overflow event"};
inline constexpr Requirement acks{
    "PTL-ACK-01", Level::must, "Portals 4.3 §3.15",
    "Only a request for a full ack raises an ACK event, and it raises one"};
inline constexpr Requirement forbidden_operation{
    "PTL-PERM-01", Level::must, "Portals 4.3 §3.11",
    "A forbidden operation gives OP_VIOLATION, and is counted"};
inline constexpr Requirement wrong_uid{"PTL-PERM-02", Level::must, "Portals 4.3 §3.11",
                                       "A wrong uid gives PERM_VIOLATION, and is counted"};
inline constexpr Requirement counts_events{"PTL-CT-01", Level::must, "Portals 4.3 §3.14",
                                           "Each counted event adds 1 to success or to failure"};
inline constexpr Requirement counts_bytes{"PTL-CT-02", Level::must, "Portals 4.3 §3.14",
                                          "With CT_BYTES, success grows by mlength"};
inline constexpr Requirement triggers{
    "PTL-TRIG-01", Level::must, "Portals 4.3 §3.16",
    "A triggered operation fires once, and not before its threshold"};
inline constexpr Requirement atomics{
    "PTL-ATOM-01", Level::must, "Portals 4.3 §3.15.4",
    "An atomic gives the right result, and a fetching one returns the old value"};
inline constexpr Requirement flow_control{
    "PTL-FC-01", Level::must, "Portals 4.3 §2.8",
    "Exhaustion raises one PT_DISABLED event, and requests fail until PtlPTEnable"};
inline constexpr Requirement ordering{
    "PTL-ORD-01", Level::must, "Portals 4.3 §2.7",
    "One initiator's messages match in send order, and short writes land in it"};
inline constexpr Requirement exactly_once{
    "PTL-REL-01", Level::must, "Portals 4.3 §1.4",
    "Under loss, duplication or reordering, an operation acts once or fails visibly"};
inline constexpr Requirement wire_format{"PTL-WIRE-01", Level::must, "the Portails4 format",
                                         "Magic, chunk sizes and echoes are right, no ack passes a "
                                         "gap, and at most 10 packets are unacknowledged"};

inline constexpr std::string_view own_limit = "the operator's limit";
inline constexpr Requirement kept_in_order{
    "PFB-01", Level::must, "method of RFC 4737",
    "With no fault, the fabric keeps the order of each Portals conversation"};
inline constexpr Requirement delivered_once{
    "PFB-02", Level::must, "Portals 4.3 §1.4",
    "Across loss and faults, every Portals message takes effect once, and intact"};
inline constexpr Requirement recovers_in_time{
    "PFB-03", Level::policy, own_limit,
    "Across a fault, no Portals operation takes longer than the limit"};
inline constexpr Requirement message_rate{
    "PFB-04", Level::policy, own_limit,
    "Small Portals messages reach the required share of the rate that was offered"};
inline constexpr Requirement small_pass_large{
    "PFB-05", Level::policy, own_limit,
    "Small messages do not wait behind large ones of another class"};
inline constexpr Requirement fair_mix{
    "PFB-06", Level::policy, own_limit,
    "Mixed 70 to 30, Portals and IP traffic each keep what they have alone"};

inline constexpr std::array all{match_bits,
                                earliest_wins,
                                overflow_last,
                                no_match,
                                match_source,
                                moves_data,
                                truncates,
                                no_truncate,
                                past_the_end,
                                use_once,
                                packs,
                                min_free,
                                late_match,
                                never_linked,
                                auto_free,
                                acks,
                                forbidden_operation,
                                wrong_uid,
                                counts_events,
                                counts_bytes,
                                triggers,
                                atomics,
                                flow_control,
                                ordering,
                                exactly_once,
                                wire_format,
                                kept_in_order,
                                delivered_once,
                                recovers_in_time,
                                message_rate,
                                small_pass_large,
                                fair_mix};

}  // namespace wireproof::portals
