#pragma once

#include "checkers/switch/queue_gauge.h"
#include "engine/probes/congestion.h"

// These hold a queue of the port towards host3 at a depth. Each throws Inconclusive if the tester
// cannot.

namespace wireproof {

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

/// Gives witnesses to a plan that has a load, so that `gauge_of` can read the queue's depth.
FlowPlan with_witnesses(const SwitchFixture& test, FlowPlan plan);
QueueGauge gauge_of(const ProbeFlow& flow);

}  // namespace wireproof
