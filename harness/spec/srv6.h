#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What is asked of a segment routing node. MUST also covers the steps of the RFCs' pseudocode.
namespace wireproof::srv6 {

inline constexpr std::string_view by_configuration = "its configuration";

inline constexpr Requirement transit{
    "SRV6-TRN-01", Level::must, "RFC 8754 §4.2",
    "A transit node routes a packet whatever its SRH, and changes only the hop limit"};
inline constexpr Requirement end{
    "SRV6-END-01", Level::must, "RFC 8986 §4.1",
    "End loads the next segment, lowers Segments Left and the hop limit, and changes nothing else"};
inline constexpr Requirement reduced_srh{"SRV6-END-02", Level::must, "RFC 8754 §4.3.1.1",
                                         "End takes a reduced SRH"};
inline constexpr Requirement malformed_srh{"SRV6-END-03", Level::must, "RFC 8754 §4.3.1.1",
                                           "End drops a malformed SRH, with a Parameter Problem"};
inline constexpr Requirement end_hop_limit{
    "SRV6-END-04", Level::must, "RFC 8754 §4.3.1.1",
    "End drops a hop limit of 1, with a Time Exceeded, and forwards one of 2"};
inline constexpr Requirement upper_layer{
    "SRV6-END-05", Level::must, "RFC 8986 §4.1.1",
    "An upper layer that is not permitted is dropped, with a Parameter Problem"};
inline constexpr Requirement not_a_sid{
    "SRV6-END-06", Level::must, "RFC 8754 §4.3.2",
    "Segments left at an address that is no SID draw a drop and a Parameter Problem"};
inline constexpr Requirement keeps_tlvs{"SRV6-END-07", Level::must, "RFC 8754 §4.3.1",
                                        "End leaves the tag and padding TLVs intact"};
inline constexpr Requirement end_x{"SRV6-END-08", Level::must, "RFC 8986 §4.2",
                                   "End.X sends to its adjacency, wherever the best route goes"};
inline constexpr Requirement psp{"SRV6-FLV-01", Level::must, "RFC 8986 §4.16.1",
                                 "PSP removes the SRH when Segments Left becomes 0, and only then"};
inline constexpr Requirement usp{"SRV6-FLV-02", Level::must, "RFC 8986 §4.16.2",
                                 "USP removes an SRH with no segment left"};
inline constexpr Requirement usd{"SRV6-FLV-03", Level::must, "RFC 8986 §4.16.3",
                                 "USD forwards the inner IPv4 or IPv6 packet"};
inline constexpr Requirement decapsulates{
    "SRV6-DEC-01", Level::must, "RFC 8986 §4.6-4.8",
    "With or without an SRH, the inner packet is routed intact in the SID's table"};
inline constexpr Requirement last_segment_only{
    "SRV6-DEC-02", Level::must, "RFC 8986 §4.5-4.7",
    "Segments left at a decapsulating SID draw a drop and a Parameter Problem"};
inline constexpr Requirement inner_type{"SRV6-DEC-03", Level::must, "RFC 8986 §4.6, §4.7",
                                        "An inner packet of the other IP version is not forwarded"};
inline constexpr Requirement shift{
    "SRV6-USID-01", Level::must, "RFC 9800 §4.1.1",
    "uN shifts its argument up, fills with zeros, and lowers the hop limit"};
inline constexpr Requirement shift_keeps_srh{"SRV6-USID-02", Level::must, "RFC 9800 §4.1.1",
                                             "A shift leaves the SRH alone, even with PSP"};
inline constexpr Requirement next_container{"SRV6-USID-03", Level::must, "RFC 9800 §4.1.1",
                                            "With no argument left, uN loads the next container"};
inline constexpr Requirement shift_hop_limit{
    "SRV6-USID-04", Level::must, "RFC 9800 §4.1.1",
    "A shift drops a hop limit of 1, with a Time Exceeded"};
inline constexpr Requirement adjacency_shift{"SRV6-USID-05", Level::must, "RFC 9800 §4.1",
                                             "uA shifts, and sends to its adjacency"};
inline constexpr Requirement shift_usd{"SRV6-USID-06", Level::must, "RFC 9800 §4.1",
                                       "With no argument left, uN with USD decapsulates"};
inline constexpr Requirement container_source{
    "SRV6-USID-07", Level::must, "RFC 9800 §6.3, §6.5",
    "A source fills a container with zeros, and sums over the final destination"};
inline constexpr Requirement unassigned_sid{
    "SRV6-USID-08", Level::policy, by_configuration,
    "An unassigned uSID is dropped, and takes no covering route"};
inline constexpr Requirement adjacency_at_end{
    "SRV6-USID-09", Level::must, "RFC 9800 §4.1, RFC 8986 §4.2, §4.16.3",
    "With no argument left, uA still sends to its adjacency"};
inline constexpr Requirement encaps{"SRV6-ENC-01", Level::must, "RFC 8986 §5.1",
                                    "H.Encaps builds a right SRH, and lowers the inner hop limit"};
inline constexpr Requirement encaps_reduced{
    "SRV6-ENC-02", Level::must, "RFC 8986 §5.2",
    "H.Encaps.Red leaves the first segment out, and keeps no room for it"};
inline constexpr Requirement outer_source{"SRV6-ENC-03", Level::must, "RFC 8986 §5.1",
                                          "The outer source is the configured address"};
inline constexpr Requirement ecn_outward{
    "SRV6-ECN-01", Level::must, "RFC 6040 §4.1",
    "In normal mode, the outer header gets the inner one's ECN bits"};
inline constexpr Requirement ecn_inward{
    "SRV6-ECN-02", Level::must, "RFC 6040 §4.2",
    "Decapsulation carries a congestion mark inwards, or drops a packet that cannot take it"};
inline constexpr Requirement ecn_on_the_way{
    "SRV6-ECN-03", Level::must, "RFC 3168 §5",
    "CE survives a shift and PSP, and congestion marks the outer header"};
inline constexpr Requirement tunnel_modes{
    "SRV6-QOS-01", Level::policy, by_configuration,
    "DSCP and hop limit follow the pipe or uniform model, as configured"};
inline constexpr Requirement hashes_label{
    "SRV6-ECMP-01", Level::must, "RFC 8986 §7",
    "ECMP spreads by the flow label, and keeps each label to one path"};
inline constexpr Requirement sets_label =
    vital({"SRV6-ECMP-02", Level::should, "RFC 8986 §5.1, RFC 6437",
           "A headend gives each inner flow a steady label of its own"});
inline constexpr Requirement carries_roce{
    "SRV6-ROCE-01", Level::policy, by_configuration,
    "RoCEv2 inside arrives whole, in order and with its marks, through congestion and pauses"};
inline constexpr Requirement stays_up{
    "SRV6-OPS-01", Level::policy, by_configuration,
    "SIDs keep forwarding through route changes and restarts, within the outage limit"};

inline constexpr std::array all{transit,
                                end,
                                reduced_srh,
                                malformed_srh,
                                end_hop_limit,
                                upper_layer,
                                not_a_sid,
                                keeps_tlvs,
                                end_x,
                                psp,
                                usp,
                                usd,
                                decapsulates,
                                last_segment_only,
                                inner_type,
                                shift,
                                shift_keeps_srh,
                                next_container,
                                shift_hop_limit,
                                adjacency_shift,
                                shift_usd,
                                container_source,
                                unassigned_sid,
                                adjacency_at_end,
                                encaps,
                                encaps_reduced,
                                outer_source,
                                ecn_outward,
                                ecn_inward,
                                ecn_on_the_way,
                                tunnel_modes,
                                hashes_label,
                                sets_label,
                                carries_roce,
                                stays_up};

}  // namespace wireproof::srv6
