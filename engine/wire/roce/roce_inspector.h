#pragma once

#include <deque>
#include <unordered_map>

#include "checkers/roce/loss_timer.h"
#include "checkers/rules/lookup_cache.h"
#include "engine/dialogue/wire_monitor.h"
#include "engine/wire/wire_frame.h"
#include "generators/roce/impairments.h"

namespace wireproof {

/// What the wire has seen of one RoCE connection.
struct alignas(cache_line_size) WatchedConnection {
  /// Says which connection it is, and what will cross the wire on it.
  struct Plan {
    std::uint32_t transfer = 0;
    std::uint32_t index = 0;  ///< Connections are counted within their transfer.
    FlowKey requests;
    std::uint32_t requester_qp = 0;
    std::uint32_t pmtu = 0;
    Psn first_psn;
    std::uint32_t psns = 0;
    Duration timestamp_error{};  ///< It is that of the two ports together.
  };
  static constexpr std::size_t no_lane = SIZE_MAX;

  explicit WatchedConnection(const Plan& its_plan)
      : plan(its_plan),
        timer(plan.timestamp_error),
        request_rounds(plan.psns),
        response_rounds(plan.psns) {}

  const Plan plan;
  Ends ends{};
  /// The lane that sees its first packet takes all of them, so that one checker sees both
  /// directions. Only that lane writes what follows.
  std::atomic<std::size_t> lane = no_lane;

  alignas(cache_line_size) LossTimer timer;
  RoundCounter request_rounds;
  RoundCounter response_rounds;
  std::size_t last_frame = 0;
  Time last_response = Time::min();  ///< It is of a response that the wire did not lose.
};

/// RoCE's part of the wire. It shows the packets of known connections to the checkers, impairs them
/// by a scenario's rules, and times the recovery. The lanes share nothing that they write.
class RoceInspector {
 public:
  /// The wire must have a lane for each of the `monitors`.
  RoceInspector(std::deque<WireMonitor>& monitors, const std::vector<ImpairmentRule>& rules,
                std::uint32_t seed);

  /// The lanes may call it at the same time.
  void inspect(std::span<WireFrame> frames);

  // The rest is for times when the wire is on the case's thread.

  const WatchedConnection& watch(const WatchedConnection::Plan& plan);
  /// Returns the monitor that knows the connection's frames.
  WireMonitor& monitor_of(const WatchedConnection& connection) const;

  struct Counts {
    std::vector<std::uint64_t> chosen;   ///< It counts the packets that each rule has hit.
    std::vector<std::uint64_t> applied;  ///< It counts those of them that took effect.
    std::int64_t gaps = 0;               ///< It counts the impairments that left a gap in the PSNs.
    Time first_request = never;
  };
  Counts counts() const;

 private:
  /// The key is made of the side that a packet comes from, and its destination queue pair.
  using Destinations = std::unordered_map<std::uint32_t, WatchedConnection*>;
  static constexpr std::uint32_t no_key = UINT32_MAX;

  struct alignas(cache_line_size) Lane {
    WireMonitor& monitor;
    std::uint32_t last_key = no_key;
    WatchedConnection* last_connection = nullptr;  ///< It belongs to this lane.
    Impairments impairments;
    std::vector<std::uint64_t> applied;
    std::int64_t gaps = 0;
    Time first_request = never;
    LookupCache<const Destinations::value_type> destinations;
  };

  void inspect_frame(WireFrame& frame, Lane& lane) const;
  /// Makes the connection with this key the lane's last. Returns false if there is none, or if it
  /// belongs to another lane, which the frame then names.
  [[gnu::noinline]] bool turn_to(std::uint32_t key, WireFrame& frame, Lane& lane) const;
  /// Returns the rule that hits the packet, or null.
  static const ImpairmentRule* choose_rule(Psn psn, bool is_response, WatchedConnection& connection,
                                           Lane& lane);
  /// Returns whether the other NIC will lose the packet.
  [[gnu::noinline]] static bool impair(WireFrame& frame, const Bth& bth, const ImpairmentRule& rule,
                                       Lane& lane);

  std::vector<Lane> lanes_;
  std::deque<WatchedConnection> connections_;
  Destinations by_destination_;
};

/// Makes a monitor for each lane of a wire between two RoCE NICs on these ports.
std::deque<WireMonitor> monitors_for_lanes(Attempt& attempt, const MonitorSetup& setup,
                                           const PortConfig& near, const PortConfig& far);

}  // namespace wireproof
