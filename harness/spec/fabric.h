#pragma once

#include <array>

#include "harness/spec/catalogue.h"

/// What wireproof asks of a fabric. The RFCs give the methods; they set no pass marks.
namespace wireproof::fabric {

inline constexpr Requirement no_loss{"FAB-FWD-01", Level::must, "method of RFC 2544 §26.3",
                                     "With no fault in progress, every packet is delivered"};
inline constexpr Requirement no_duplicates{"FAB-FWD-02", Level::must, "method of RFC 2544 §10",
                                           "With no fault in progress, no packet arrives twice"};
inline constexpr Requirement no_corruption{"FAB-FWD-03", Level::must, "RoCEv2 annex, CA17-22",
                                           "Packets arrive with payload and checksums intact"};
inline constexpr Requirement no_strays{
    "FAB-FWD-04", Level::must, "IEEE 802.1Q §8.6.3",
    "With no fault in progress, a packet reaches no port but the one that it is for"};
inline constexpr Requirement every_pair{"FAB-FWD-05", Level::must, "method of RFC 2889 §5.1",
                                        "No port or pair of ports is dead"};
inline constexpr Requirement keeps_dscp{"FAB-HDR-01", Level::must,
                                        "RFC 2474 §3, and the testbed's rewrites",
                                        "A packet arrives with the DSCP that it was sent with"};
inline constexpr Requirement keeps_ecn{
    "FAB-HDR-02", Level::must, "RFC 3168 §5",
    "A packet keeps its ECN field, but for a CE mark where there can be congestion"};
inline constexpr Requirement hop_limit{
    "FAB-HDR-03", Level::must, "RFC 1812 §5.3.1, RFC 8200 §3",
    "A routed path lowers the TTL or hop limit, and a bridged one leaves it alone"};
inline constexpr Requirement keeps_vlan{
    "FAB-HDR-04", Level::must, "IEEE 802.1Q §6.9, and the testbed's rewrites",
    "A frame arrives in its port's VLAN, with the priority that it was sent with"};
inline constexpr Requirement mac_addresses{
    "FAB-HDR-05", Level::must, "IEEE 802.3 §3.2.3",
    "A frame arrives for its port's MAC address, from that of its sender or of a router"};
inline constexpr Requirement in_order{"FAB-ORD-01", Level::policy, "method of RFC 4737",
                                      "With no fault in progress, each flow keeps its order"};
inline constexpr Requirement bandwidth{"FAB-BW-01", Level::policy, "method of RFC 2544 §26.3",
                                       "Each stream is delivered at the required rate"};
inline constexpr Requirement throughput{"FAB-BW-02", Level::policy, "method of RFC 2544 §26.1",
                                        "The required rate is forwarded without loss"};
inline constexpr Requirement latency{"FAB-LAT-01", Level::policy, "method of RFC 2544 §26.2",
                                     "The 99th percentile of latency is within the limit"};
inline constexpr Requirement recovers{"FAB-FAIL-01", Level::must, "method of RFC 6413",
                                      "Every flow is forwarded again after a fault"};
inline constexpr Requirement link_outage{"FAB-FAIL-02", Level::policy, "method of RFC 6413",
                                         "When a link fails, no flow's outage exceeds the limit"};
inline constexpr Requirement restoration{"FAB-FAIL-03", Level::policy, "method of RFC 6413",
                                         "When a link returns, no flow's outage exceeds the limit"};
inline constexpr Requirement restart_outage{
    "FAB-FAIL-04", Level::policy, "method of RFC 6201",
    "When a switch restarts, no flow's outage exceeds the limit"};
inline constexpr Requirement link_reused =
    vital({"FAB-FAIL-05", Level::should, "method of RFC 6413",
           "A repaired link or switch carries traffic again"});
inline constexpr Requirement clean_links{
    "FAB-LINK-01", Level::should, "counters of IEEE 802.3 §30",
    "A link with no fault on it has no FCS error and no uncorrected FEC codeword"};
inline constexpr Requirement steady_links{"FAB-LINK-02", Level::must, "counters of IEEE 802.3 §30",
                                          "A link with no fault on it keeps its carrier"};
inline constexpr Requirement link_up_time{"FAB-LINK-03", Level::policy, "the operator's limit",
                                          "A link that is enabled again comes up within the limit"};
inline constexpr Requirement true_counters{"FAB-CNT-01", Level::should, "counters of RFC 8343",
                                           "An interface's packet counters agree with the wire"};
inline constexpr Requirement upgrades{"FAB-UPG-01", Level::must, "the operator's image",
                                      "After an upgrade, the device runs the new version"};
inline constexpr Requirement capability{"DEV-CAP-01", Level::policy, "the testbed's declaration",
                                        "A device has each capability that is declared for it"};

inline constexpr std::array all{
    no_loss,      no_duplicates, no_corruption,  no_strays,   every_pair,
    keeps_dscp,   keeps_ecn,     hop_limit,      keeps_vlan,  mac_addresses,
    in_order,     bandwidth,     throughput,     latency,     recovers,
    link_outage,  restoration,   restart_outage, link_reused, clean_links,
    steady_links, link_up_time,  true_counters,  upgrades,    capability};

}  // namespace wireproof::fabric
