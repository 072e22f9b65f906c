#include "engine/streams/recovery.h"

namespace wireproof {
namespace {

/// Where packets are reordered, the number still on their way varies, and may seem to be this loss.
constexpr double loss_resolution = 0.005;

}  // namespace

Recovery::Recovery(Loop& loop, Traffic& traffic, const Limits& limits)
    : loop_(loop),
      traffic_(traffic),
      expects_no_anomaly_(limits.max_reordered == 0 && limits.max_loss == 0),
      usual_loss_(limits.max_loss) {}

double Recovery::loss_during(Duration length) {
  const auto low_water = [&] {
    auto lowest = traffic_.progress();
    const auto sample = [&] {
      const auto now = traffic_.progress();
      if (now.missing < lowest.missing) lowest = now;
      return false;
    };
    traffic_.watch_until(sample, loop_.now() + length / 2);
    return lowest.missing;
  };
  const auto start = traffic_.progress().packets;
  const auto first = low_water();
  const auto packets = traffic_.progress().packets - start;
  return (low_water() - first) / std::max(packets, 1.0);
}

void Recovery::watch_steady(Duration length) {
  const auto before = traffic_.anomalies();
  // Impaired steady traffic is a finding of its own, and no sign of a fault.
  usual_loss_ = std::max(usual_loss_, 2 * loss_during(length));
  expects_no_anomaly_ = expects_no_anomaly_ && traffic_.anomalies() == before;
}

bool Recovery::holds(Duration hold, Time deadline) {
  if (!expects_no_anomaly_) {
    return loss_during(hold) <= usual_loss_ + loss_resolution && traffic_.await_all_flows(deadline);
  }
  const auto before = traffic_.anomalies();
  const auto impaired = [&] { return traffic_.anomalies() != before; };
  // A loss shows only when a later packet of its flow arrives.
  return !traffic_.watch_until(impaired, loop_.now() + hold) &&
         traffic_.await_all_flows(deadline) && !impaired();
}

bool Recovery::await(Duration timeout, Duration hold) {
  // A flow cannot be seen to be back sooner than its next packets are due.
  const auto roll_call = from_seconds(2 * traffic_.longest_flow_interval());
  const auto deadline = loop_.now() + timeout + roll_call;
  while (traffic_.await_all_flows(deadline)) {
    if (holds(hold, deadline + hold + roll_call)) return true;
    if (loop_.now() >= deadline) break;
  }
  return false;
}

}  // namespace wireproof
