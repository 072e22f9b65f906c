#pragma once

#include <array>

#include "harness/spec/switching.h"

/// What is asked of one switch's scheduler, and of its ports under load. The ids are wireproof's
/// own, and none of the documents that give the methods sets a pass mark.
namespace wireproof::queueing {

inline constexpr Requirement dscp_map{
    "SW-QOS-01", Level::policy, switching::as_configured,
    "Each of the 64 DSCPs waits in the queue of its class, and no two classes share a queue"};
inline constexpr Requirement strict_priority{
    "SW-QOS-02", Level::policy, switching::as_configured,
    "While a strict class has packets waiting, the classes below it are not served"};
inline constexpr Requirement weighted_shares{
    "SW-QOS-03", Level::policy, switching::as_configured,
    "Weighted classes that all have packets waiting share the port by their weights"};
inline constexpr Requirement idle_bandwidth{
    "SW-QOS-04", Level::policy, switching::as_configured,
    "A weighted class gets the bandwidth that the others leave idle"};
inline constexpr Requirement control_latency{
    "SW-QOS-05", Level::policy, switching::by_limit,
    "A full queue neither delays the control class beyond the limit nor costs it a packet"};

inline constexpr Requirement frame_loss{
    "SW-BURST-01", Level::policy, "method of RFC 2544 §26.3",
    "Between two ports, the share of frames that is lost is within the limit at every load"};
inline constexpr Requirement back_to_back{
    "SW-BURST-02", Level::policy, "method of RFC 2544 §26.4",
    "A burst of the required size passes from one idle port to another without loss"};
inline constexpr Requirement microburst{
    "SW-BURST-03", Level::policy, "method of RFC 8239 §4",
    "Bursts of the required size that two ports send to one at the same time lose nothing"};
inline constexpr Requirement no_blocking{
    "SW-BURST-04", Level::policy, "method of RFC 8239 §5",
    "A port that also feeds a congested port loses nothing on its way to a free one"};
inline constexpr Requirement sender_share{
    "SW-BURST-05", Level::policy, "after RFC 8239 §6",
    "When all ports send to one, each gets the required part of an equal share"};

inline constexpr std::array all{dscp_map,        strict_priority, weighted_shares, idle_bandwidth,
                                control_latency, frame_loss,      back_to_back,    microburst,
                                no_blocking,     sender_share};

}  // namespace wireproof::queueing
