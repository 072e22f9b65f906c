#pragma once

#include <deque>

#include "checkers/switch/packet_log.h"
#include "generators/test_packet.h"
#include "harness/run/case.h"

namespace wireproof {

inline constexpr std::uint32_t most_flow_packets = 2'000'000;

struct FlowPlan {
  std::string from;  ///< a port's name or role
  TestPacket packet;
  /// Changes a copy of the packet for each sequence number.
  std::function<void(TestPacket&, std::uint32_t)> vary;
  std::uint32_t count = most_flow_packets;
  std::optional<BitRate> rate;               ///< at most 90% of the line rate
  double packets_per_second = 10'000;        ///< without a rate
  std::uint32_t window = most_flow_packets;  ///< the most that are on their way at once
  bool uneven = false;                ///< its gaps are random, so that it is in step with no other
  std::optional<std::size_t> obeys;   ///< the priority whose pauses stop it
  std::size_t kept_bytes = SIZE_MAX;  ///< of each frame that arrives
};

struct BenchFlow : PacketLog {
  FlowPlan plan;
  const PortConfig* from = nullptr;
  EthernetHeader link;
  Buffer marker;               ///< without a sequence number
  std::size_t frame_size = 0;  ///< with the FCS
  Duration interval{};
  Time due;
  std::uint32_t passed = 0;  ///< one more than the highest sequence number that has arrived
  std::vector<Seen> errors;  ///< ICMPv6 errors that quote its packets

  /// The IP packet.
  Buffer packet(std::uint32_t sequence) const;
  Buffer frame(std::uint32_t sequence) const;
  bool done() const { return sent.size() >= plan.count; }
  void stop() { plan.count = static_cast<std::uint32_t>(sent.size()); }
};

/// Pause frames, sent so often that they should never run out.
struct Storm {
  const PortConfig* port = nullptr;
  Pause pause;
  Time first;
  Time last;
  Duration longest_gap{};
  bool raging = true;
};

/// The tester's ports on the case's own thread. It sends light flows and pause frames while the
/// case waits, and keeps each packet that comes back.
class Bench final : public Task {
 public:
  /// Waits for these ports' links, and finds their gateways. Throws Inconclusive.
  Bench(CaseContext& context, const std::vector<const PortConfig*>& ports);

  BenchFlow& start(FlowPlan plan);
  /// Returns when the port took it.
  Time send_pause(const PortConfig& port, const Pause& pause);
  Storm& start_storm(const PortConfig& port, unsigned priority_mask);
  /// Ends a storm with a pause of no time.
  void end_storm(Storm& storm);

  const std::deque<BenchFlow>& flows() const { return flows_; }
  /// The pause frames that a port has had since a time.
  std::vector<const Seen*> pauses(const PortConfig& port, Time since) const;
  /// How many pause frames have asked a port to stop this priority.
  std::size_t stops(const PortConfig& port, std::size_t priority) const;
  /// Throws Inconclusive if a port has lost a frame. It discards what has not been read.
  void require_nothing_lost();

  /// The latest IP packets for a port's address that belong to no flow, or are cut before their
  /// marker.
  std::deque<Seen> strays;

  Time poll() override;

 private:
  struct Station {
    const PortConfig* config = nullptr;
    EthernetHeader link;
    BitRate speed;
    PortLosses losses;
    FrameLog* log = nullptr;
    std::array<Time, priorities> paused_until{};
    std::array<std::size_t, priorities> stops{};
  };

  void take(Station& station, const RxFrame& frame);
  void take_pause(Station& station, const Pause& pause, Seen seen);
  bool send(const PortConfig& port, Bytes frame);
  Time send_due(BenchFlow& flow);
  Time refresh(Storm& storm);

  CaseContext& context_;
  Loop& loop_;
  Buffer magic_;
  std::map<std::string, Station> stations_;
  std::deque<BenchFlow> flows_;
  std::vector<BenchFlow*> sending_;
  std::deque<Storm> storms_;
  std::deque<Seen> pauses_;
  std::unique_ptr<RunningTasks> attended_;
};

}  // namespace wireproof
