#pragma once

#include "engine/probes/switch_trial.h"

namespace wireproof {

// Ways to congest a queue, which several cases share.

/// Keeps about this many bytes queued at the bottleneck, by sending a packet for each that arrives.
struct HeldQueue {
  BenchFlow& flow;
  Estimate depth;                    ///< in bytes
  std::vector<const Seen*> samples;  ///< packets that met this depth and no other
};
/// Throws Inconclusive if the queue does not build, or the tester cannot keep it above `least`.
HeldQueue hold_queue(SwitchTrial& t, FlowPlan plan, double bytes, std::size_t samples,
                     double least = 0);
/// At a depth where every packet must be marked, times `factor`.
HeldQueue hold_above_threshold(SwitchTrial& t, const FlowPlan& plan, std::size_t samples,
                               double factor = 1);

/// A flow of the lossless class that obeys its pauses.
FlowPlan lossless_flow(const SwitchTrial& t, const std::string& from, const std::string& to);

/// Proof that host1 is shown pause frames: it floods the bottleneck until the switch pauses it.
struct FirstPause {
  BenchFlow& flow;  ///< stopped and drained
  Seen frame;
};
/// Throws Unsupported if the port keeps them from software, and Inconclusive if none is known to
/// have been sent.
FirstPause provoke_pause(SwitchTrial& t, const std::string& from = "host1");

}  // namespace wireproof
