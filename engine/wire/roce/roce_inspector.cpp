#include "engine/wire/roce/roce_inspector.h"

namespace wireproof {
namespace {

/// This many bytes hold all the headers of a RoCE frame, and the whole of an ACK or a CNP.
constexpr std::size_t roce_headers_size = 128;

bool leaves_gap(Impairment action) {
  return action == Impairment::drop || action == Impairment::corrupt ||
         action == Impairment::delay || action == Impairment::reorder;
}

/// Returns the lane that has the connection, which becomes `candidate` if none has it yet.
std::size_t claim(WatchedConnection& connection, std::size_t candidate) {
  auto owner = connection.lane.load(std::memory_order_relaxed);
  if (owner != WatchedConnection::no_lane) return owner;
  return connection.lane.compare_exchange_strong(owner, candidate) ? candidate : owner;
}

}  // namespace

std::deque<WireMonitor> monitors_for_lanes(Attempt& attempt, const MonitorSetup& setup,
                                           const PortConfig& near, const PortConfig& far) {
  return monitors_for_lanes(attempt, setup, std::min(near.queues, far.queues));
}

RoceInspector::RoceInspector(std::deque<WireMonitor>& monitors,
                             const std::vector<ImpairmentRule>& rules, std::uint32_t seed) {
  lanes_.reserve(monitors.size());
  for (auto& monitor : monitors) {
    lanes_.push_back({.monitor = monitor,
                      .impairments = Impairments(rules, seed++),
                      .applied = std::vector<std::uint64_t>(rules.size())});
  }
}

const WatchedConnection& RoceInspector::watch(const WatchedConnection::Plan& plan) {
  auto& connection = connections_.emplace_back(plan);
  by_destination_[destination_key(WireSide::near, plan.requests.qp)] = &connection;
  by_destination_[destination_key(WireSide::far, plan.requester_qp)] = &connection;
  for (auto& lane : lanes_) {
    connection.ends = lane.monitor.roce().declare(plan.requests, plan.requester_qp, plan.pmtu);
    lane.last_key = no_key;
  }
  return connection;
}

WireMonitor& RoceInspector::monitor_of(const WatchedConnection& connection) const {
  const std::size_t lane = connection.lane;
  return lanes_[lane == WatchedConnection::no_lane ? 0 : lane].monitor;
}

bool RoceInspector::turn_to(std::uint32_t key, WireFrame& frame, Lane& lane) const {
  const auto* found = lane.destinations.find_in(by_destination_, key);
  if (found == nullptr) return false;
  const auto here = std::exchange(frame.lane, claim(*found->second, frame.lane));
  if (frame.lane != here) return false;
  lane.last_key = key;
  lane.last_connection = found->second;
  return true;
}

[[gnu::flatten]] void RoceInspector::inspect(std::span<WireFrame> frames) {
  auto& lane = lanes_[frames.front().lane];
  for (auto& frame : frames) inspect_frame(frame, lane);
}

void RoceInspector::inspect_frame(WireFrame& frame, Lane& lane) const {
  const auto& arrived = frame.arrived;
  const auto* view =
      lane.monitor.roce().decode(lane.monitor.show(arrived.bytes, roce_headers_size));
  if (view == nullptr) return;
  const auto& headers = view->headers;
  const auto key = destination_key(frame.from, headers.bth.destination_qp);
  if (key != lane.last_key && !turn_to(key, frame, lane)) [[unlikely]]
    return;
  auto& connection = *lane.last_connection;
  // The checker judges the sender, so it sees the frame as it arrived.
  connection.last_frame = lane.monitor.record_shown(arrived.time);

  const bool is_response = frame.from == WireSide::far;
  if (is_response ? !headers.kind().is_response() : !headers.kind().is_request()) return;
  frame.flow = headers.bth.destination_qp;
  const auto* rule = choose_rule(headers.psn(), is_response, connection, lane);
  const bool is_lost = rule != nullptr && impair(frame, headers.bth, *rule, lane);
  connection.timer.add(headers, arrived, is_lost);
  if (!is_response) {
    lane.first_request = std::min(lane.first_request, arrived.time);
  } else if (!is_lost) {
    connection.last_response = arrived.time;
  }
}

const ImpairmentRule* RoceInspector::choose_rule(Psn psn, bool is_response,
                                                 WatchedConnection& connection, Lane& lane) {
  const auto& plan = connection.plan;
  const auto index = static_cast<std::uint32_t>(psn - plan.first_psn);
  if (index >= plan.psns) return nullptr;
  auto& rounds = is_response ? connection.response_rounds : connection.request_rounds;
  return lane.impairments.choose({.transfer = plan.transfer,
                                  .queue_pair = plan.index,
                                  .response = is_response,
                                  .psn = index,
                                  .round = rounds.count(index)});
}

bool RoceInspector::impair(WireFrame& frame, const Bth& bth, const ImpairmentRule& rule,
                           Lane& lane) {
  const Treatment treatment{.action = rule.action,
                            .delay = rule.action == Impairment::duplicate ? Duration() : rule.delay,
                            .trailer_size = icrc_size + bth.pad_count};
  if (!frame.impair(treatment)) return false;
  ++lane.applied[&rule - lane.impairments.rules().data()];
  if (leaves_gap(rule.action)) ++lane.gaps;
  lane.monitor.remark(remark_for(rule.action));
  // The responder answers the copy of a request too, so the checker must know of that. It would
  // take the copy of a response for the responder's own.
  if (rule.action == Impairment::duplicate && !rule.responses) {
    lane.monitor.record_shown(frame.arrived.time);
    lane.monitor.remark("the wire's copy");
  }
  return rule.action == Impairment::drop || rule.action == Impairment::corrupt;
}

RoceInspector::Counts RoceInspector::counts() const {
  const std::vector<std::uint64_t> zeros(lanes_.front().applied.size());
  Counts total{.chosen = zeros, .applied = zeros};
  for (const auto& lane : lanes_) {
    for (std::size_t rule = 0; rule < zeros.size(); ++rule) {
      total.chosen[rule] += lane.impairments.hits(rule);
      total.applied[rule] += lane.applied[rule];
    }
    total.gaps += lane.gaps;
    total.first_request = std::min(total.first_request, lane.first_request);
  }
  return total;
}

}  // namespace wireproof
