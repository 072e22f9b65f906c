#pragma once

#include "engine/probes/switch_fixture.h"

// These congest the shaped port towards host3. Each throws Inconclusive if the tester really sent
// too slowly for that.

namespace wireproof {

/// Returns whether enough of a flow has been sent to know that it is slower than the bottleneck.
bool is_too_slow(const SwitchFixture& test, const ProbeFlow& flow);
/// Throws Inconclusive unless the tester sent this flow faster than the bottleneck drains.
void require_overload(const SwitchFixture& test, const ProbeFlow& flow);

/// Sends at ten times the bottleneck's rate until `enough` holds, or `max-burst` has been sent.
/// Returns the flow, which is stopped and not yet drained.
ProbeFlow& flood(SwitchFixture& test, FlowPlan plan,
                 const std::function<bool(const ProbeFlow&)>& enough);

/// A flow that kept a queue at one depth, by sending a packet for each that arrived.
struct HeldQueue {
  ProbeFlow& flow;
  Estimate depth;                             ///< It is in bytes.
  std::vector<const ReceivedFrame*> samples;  ///< These packets met that depth and no other.
};
/// Holds about `bytes` in the queue, and never fewer than `least`, to take this many samples.
HeldQueue hold_queue(SwitchFixture& test, FlowPlan plan, double bytes, std::size_t samples,
                     double least = 0);
/// Holds the queue at a depth where every packet must be marked, times `factor`.
HeldQueue hold_above_threshold(SwitchFixture& test, const FlowPlan& plan, std::size_t samples,
                               double factor = 1);
bool is_marked(const ReceivedFrame& packet);

/// Returns the plan for a flow of the lossless class that obeys its pauses.
FlowPlan lossless_flow(const SwitchFixture& test, const std::string& from, const std::string& to);
inline constexpr unsigned every_priority = (1U << priorities) - 1;
/// Returns the mask that names the lossless priority alone in a pause frame.
unsigned lossless_mask(const SwitchFixture& test);

/// One kind of pause frame, with the names of the counters that a switch keeps of it.
struct PauseKind {
  bool link_wide = false;
  const char* received_counter = "";
  const char* sent_counter = "";
};
inline constexpr PauseKind priority_pauses{.received_counter = "rx-pauses",
                                           .sent_counter = "tx-pauses"};
inline constexpr PauseKind link_pauses{
    .link_wide = true, .received_counter = "rx-link-pauses", .sent_counter = "tx-link-pauses"};

/// A flood, stopped and drained, with the first pause frame that it drew.
struct FirstPause {
  ProbeFlow& flow;
  ReceivedFrame frame;
};
/// Floods the bottleneck until the switch pauses the port `from`, which proves that the port shows
/// pause frames to software. Throws Inconclusive if none is seen.
FirstPause provoke_pause(SwitchFixture& test, const std::string& from = "host1",
                         const PauseKind& kind = priority_pauses);

}  // namespace wireproof
