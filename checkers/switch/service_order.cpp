#include "checkers/switch/service_order.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace wireproof {
namespace {

struct ServedPacket {
  std::size_t flow = 0;
  const ReceivedFrame* packet = nullptr;
};

std::vector<ServedPacket> in_order_of_arrival(const std::vector<const PacketLog*>& flows) {
  std::vector<ServedPacket> all;
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    for (const auto& packet : flows[flow]->arrived) all.push_back({flow, &packet});
  }
  std::ranges::sort(all, {}, [](const ServedPacket& served) { return served.packet->order; });
  return all;
}

/// Returns whether each flow's next packet to arrive had been sent by this time.
bool all_had_sent(const std::vector<const PacketLog*>& flows, const std::vector<std::size_t>& next,
                  Time time) {
  for (std::size_t flow = 0; flow < flows.size(); ++flow) {
    const auto& log = *flows[flow];
    if (next[flow] == log.arrived.size()) return false;
    if (log.sent.at(log.arrived[next[flow]].sequence).time > time) return false;
  }
  return true;
}

}  // namespace

Estimate Contest::share(std::size_t flow) const {
  if (served == 0) return {0, 0, 1};
  const auto& entrant = flows.at(flow);
  const auto total = static_cast<double>(served);
  const auto value = static_cast<double>(entrant.served) / total;
  const auto cut = static_cast<double>(stretches * std::max(entrant.longest_turn, 1UL)) / total;
  return {value, std::max(value - cut, 0.0), std::min(value + cut, 1.0)};
}

Contest find_contest(const std::vector<const PacketLog*>& flows, Duration transit) {
  Contest contest{.flows = std::vector<Contest::Entrant>(flows.size())};
  std::vector<std::size_t> next(flows.size());
  std::optional<std::size_t> previous;
  std::size_t turn = 0;
  for (const auto& [flow, packet] : in_order_of_arrival(flows)) {
    const bool is_contested = all_had_sent(flows, next, packet->earliest() - transit);
    ++next[flow];
    if (!is_contested) {
      previous.reset();
      continue;
    }
    if (!previous) ++contest.stretches;
    turn = previous == flow ? turn + 1 : 1;
    previous = flow;
    auto& entrant = contest.flows[flow];
    ++entrant.served;
    entrant.longest_turn = std::max(entrant.longest_turn, turn);
    entrant.last = packet;
    ++contest.served;
  }
  return contest;
}

Estimate worst_share_error(const Contest& contest, const std::vector<double>& weights) {
  const auto total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Estimate worst;
  for (std::size_t flow = 0; flow < weights.size(); ++flow) {
    const auto due = weights[flow] / total;
    const auto error = [due](double share) { return 100 * std::abs(share - due) / due; };
    const auto share = contest.share(flow);
    const auto nearest = std::clamp(due, share.low, share.high);
    const auto most = std::max(error(share.low), error(share.high));
    worst = highest(worst, {error(share.value), error(nearest), most});
  }
  return worst;
}

std::vector<int> places_gained(const PacketLog& log, const ProbedBurst& burst) {
  std::vector<int> gained(burst.probes);
  auto still_ahead = static_cast<int>(burst.lead);
  for (const auto& packet : log.arrived) {
    if (burst.is_probe(packet.sequence)) {
      gained[packet.sequence - burst.lead] = still_ahead;
    } else {
      --still_ahead;
    }
  }
  return gained;
}

}  // namespace wireproof
