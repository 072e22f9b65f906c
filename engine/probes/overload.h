#pragma once

#include "engine/probes/switch_fixture.h"

// These keep a queue of the shaped port towards host3 overflowing with probes, for the QoS cases.

namespace wireproof {

/// Returns the plan for a flow at `load` times the bottleneck's rate.
FlowPlan uneven_flow(const SwitchFixture& test, const std::string& from, const std::string& to,
                     std::uint8_t dscp, double load);

/// Waits until one of the flows that overload the bottleneck shows a loss. A flow that is starved
/// shows none, since nothing of it arrives. Throws Inconclusive.
void await_overflow(SwitchFixture& test, const std::vector<ProbeFlow*>& flows);

/// Returns the share that arrived of the packets from `first` on.
Estimate delivered_share(const ProbeFlow& flow, std::size_t first);

}  // namespace wireproof
