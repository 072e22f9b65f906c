#include "engine/probes/overload.h"

#include <algorithm>

#include "checkers/figures/statistics.h"
#include "engine/probes/congestion.h"

namespace wireproof {

FlowPlan uneven_flow(const SwitchFixture& test, const std::string& from, const std::string& to,
                     std::uint8_t dscp, double load) {
  auto plan = test.flow(from, to, dscp);
  plan.rate = test.settings.times_bottleneck(load);
  plan.uneven = true;
  plan.kept_bytes = header_bytes;
  return plan;
}

void await_overflow(SwitchFixture& test, const std::vector<ProbeFlow*>& flows) {
  const auto& first = *flows.front();
  const auto has_overflowed = [&] { return std::ranges::any_of(flows, &ProbeFlow::shows_loss); };
  const auto is_spent = [&] {
    return static_cast<double>(first.sent.size() * first.frame_size) > test.settings.max_burst;
  };
  for (const auto* flow : flows)
    test.await(*flow, [&] { return has_overflowed() || is_spent() || is_too_slow(test, first); });
  if (has_overflowed()) return;
  for (const auto* flow : flows) require_overload(test, *flow);
  throw Inconclusive("the queue towards host3 did not overflow within max-burst");
}

Estimate delivered_share(const ProbeFlow& flow, std::size_t first) {
  const auto delivered = flow.delivered();
  const auto count =
      std::count(delivered.begin() + static_cast<std::ptrdiff_t>(first), delivered.end(), true);
  return share_of(count, delivered.size() - first, verdict_confidence);
}

}  // namespace wireproof
