#include "cli/bench/transports.h"

#include <fmt/core.h>

#include "cli/bench/ring_port.h"
#include "cli/bench/writer.h"
#include "engine/wire/impairing_wire.h"
#include "engine/wire/mrc/mrc_inspector.h"
#include "engine/wire/roce/roce_inspector.h"

namespace wireproof {
namespace {

/// These are the rings of one core. Two peers that face each other use only the first and the last.
enum Ring { from_sender, to_receiver, from_receiver, to_sender, rings_per_core };
constexpr const char* ring_device = "net_ring_peers";

/// A transfer across the wire has this many packets, as the largest of a scenario has.
constexpr std::uint32_t transfer_packets = 65536;
constexpr std::uint32_t packets_per_impairment = 1000;
/// The peers that stand in for NICs fill their window in this many polls.
constexpr int polls_for_a_window = 10;
constexpr Duration longest_wait_for_packets = 30s;

/// The window is the default of `collective-window`. The timers are long, for a busy machine.
JobSpec spec_for(RankProtocol protocol) {
  return {.protocol = protocol,
          .window = 1 << 20,
          .timeout_ns = 1'000'000'000,
          .base_rtt_ns = 10'000'000};
}

/// These addresses are among those that RFC 2544 sets aside.
IpHeader route_from(bool is_sender) {
  const auto sender = IpAddress::parse("198.18.0.1");
  const auto receiver = IpAddress::parse("198.18.0.2");
  return {.source = is_sender ? sender : receiver, .destination = is_sender ? receiver : sender};
}

std::uint32_t qp_of(std::size_t core) { return static_cast<std::uint32_t>(0x100 + core); }

/// Charges all of one thread's time to the two parties that take turns on it.
class alignas(cache_line_size) TurnClock {
 public:
  enum Party { first, second };

  void turn_to(Party party, const Clock& clock) {
    if (party == current_) return;
    const auto now = clock.now();
    if (current_) spent_.at(*current_) += now - since_;
    current_ = party;
    since_ = now;
  }
  Duration spent(Party party) const { return spent_.at(party); }

 private:
  std::optional<Party> current_;
  Time since_;
  std::array<Duration, 2> spent_{};
};

/// A tester of its own, with as many packet threads as there are cores to measure.
class RingTester {
 public:
  explicit RingTester(Rig& outer)
      : cores(std::ranges::find(outer.testbed.ports, ring_device, &PortConfig::name)->queues /
              rings_per_core),
        clocks(cores),
        rings_(*outer.ports.at(ring_device)) {
    rig.loop = std::make_unique<RealLoop>(CpuPlan{.threads = cores});
    idle_.emplace(rig);
    rings_.settle();
  }

  const std::size_t cores;
  Rig rig;
  std::vector<TurnClock> clocks;  ///< There is one for each core.

  Attempt& add_attempt() {
    return attempts_.emplace_back(idle_->context, std::vector<std::string>());
  }
  PortConfig& add_port() {
    auto& config = configs_.emplace_back();
    config.name = fmt::format("ring{}", configs_.size());
    config.queues = 0;
    config.next_hop_mac = Mac();
    config.ip[IpVersion::v4] = {};
    rig.ports[config.name] = std::make_unique<RingPort>();
    return config;
  }
  RingPort::Queue& add_queue(PortConfig& port, std::size_t core, Ring in, Ring out) {
    ++port.queues;
    const auto first_ring = core * rings_per_core;
    auto& queues = dynamic_cast<RingPort&>(rig.port(port)).queues;
    return queues.emplace_back(rings_.queue(first_ring + in), rings_.queue(first_ring + out));
  }
  /// Adds one end of this core's connection to the pool, and returns the queue of its port.
  RingPort::Queue& add_host(HostPool& pool, const JobSpec& spec, std::size_t core, Ring in,
                            Ring out) {
    auto& port = add_port();
    auto& queue = add_queue(port, core, in, out);
    const bool is_sender = out == from_sender;
    const auto host = pool.add({&port}, 1);
    pool.ports(host).resolve(route_from(is_sender).destination);
    auto& ends = is_sender ? senders_ : receivers_;
    auto& writer = ends.emplace_back(spec, pool.ports(host), route_from(is_sender), qp_of(core));
    pool.attach(host, writer);
    if (is_sender) writer.start_writing();
    return queue;
  }

  /// Waits until the deadline, or until one connection has delivered `most_packets`. On a busy
  /// machine it goes on until each has delivered some.
  void await_writers(Time deadline, std::uint64_t most_packets) {
    const auto is_full = [&](const Writer& each) { return each.delivered() >= most_packets; };
    const auto has_begun = [](const Writer& each) { return each.delivered() != 0; };
    rig.loop->run_until([&] { return std::ranges::any_of(senders_, is_full); }, deadline);
    const bool all_have_begun = rig.loop->run_for(
        [&] { return std::ranges::all_of(senders_, has_begun); }, longest_wait_for_packets);
    if (!all_have_begun || std::ranges::any_of(senders_, &Writer::has_failed))
      throw TesterError("a connection between the tester's peers failed, so there is no figure");
  }
  std::uint64_t delivered(std::size_t core) const { return senders_.at(core).delivered(); }

 private:
  Port& rings_;
  std::deque<PortConfig> configs_;
  std::optional<IdleCase> idle_;
  std::deque<Attempt> attempts_;
  std::deque<Writer> senders_;
  std::deque<Writer> receivers_;
};

/// What one lane of the wire has done.
struct LaneWork {
  std::uint64_t packets = 0;
  Duration spent{};
};

/// One transfer across a wire. Whenever a lane finds no more requests, its NICs get a turn.
class WireTransfer {
 public:
  WireTransfer(Rig& rig, RankProtocol protocol, bool reads_payloads)
      : tester_(rig),
        spec_(spec_for(protocol)),
        near_(tester_.add_port()),
        far_(tester_.add_port()),
        setup_{.reads_payloads = reads_payloads} {
    for (std::size_t lane = 0; lane < tester_.cores; ++lane) add_lane(lane);
  }

  /// Runs it until it ends or the deadline comes, and adds to the work of each lane.
  void run(Time deadline, std::map<std::size_t, LaneWork>& work) {
    auto& attempt = tester_.add_attempt();
    if (spec_.protocol == RankProtocol::mrc) {
      run_mrc(attempt, deadline);
    } else {
      run_roce(attempt, deadline);
    }
    for (std::size_t lane = 0; lane < requests_.size(); ++lane) {
      work[lane].packets += requests_[lane]->frames_read;
      work[lane].spent += tester_.clocks[lane].spent(wire_party);
    }
  }

 private:
  static constexpr auto wire_party = TurnClock::first;
  static constexpr auto nic_party = TurnClock::second;

  void add_lane(std::size_t lane) {
    auto& nics = nics_.emplace_back(tester_.add_attempt());
    tester_.add_host(nics, spec_, lane, to_sender, from_sender);
    tester_.add_host(nics, spec_, lane, to_receiver, from_receiver);
    tester_.add_queue(far_, lane, from_receiver, to_receiver);
    requests_.push_back(&tester_.add_queue(near_, lane, from_sender, to_sender));
    requests_.back()->before_reading = [this, lane](bool was_emptied) {
      if (!was_emptied) return;
      tester_.clocks[lane].turn_to(nic_party, *tester_.rig.loop);
      for (int poll = 0; poll < polls_for_a_window; ++poll) nics_[lane].poll();
      if (!mrc_logs_.empty()) mrc_logs_[lane]->clear();
      tester_.clocks[lane].turn_to(wire_party, *tester_.rig.loop);
    };
  }

  void cross(Attempt& attempt, const WireInspector& inspect, Time deadline) {
    ImpairingWire wire(attempt, {&near_}, {&far_}, inspect, requests_.size());
    wire.spread_during([&] { tester_.await_writers(deadline, transfer_packets); });
  }

  /// The peers are correct, so a checker that has passed nothing or blamed them has misread frames.
  static void require_passes(const std::vector<CitedFinding>& findings) {
    const auto count = [&](Verdict verdict) {
      return std::ranges::count(findings, verdict, [](auto& each) { return each.finding.verdict; });
    };
    if (count(Verdict::pass) == 0 || count(Verdict::fail) != 0)
      throw TesterError("the wire's checker does not pass the tester's own peers");
  }

  void run_roce(Attempt& attempt, Time deadline) {
    auto monitors = monitors_for_lanes(attempt, setup_, near_, far_);
    const ImpairmentRule loss{
        .action = Impairment::drop, .round = 1, .every = packets_per_impairment};
    RoceInspector inspector(monitors, {loss}, 1);
    const auto route = route_from(/*is_sender=*/true);
    for (std::uint32_t lane = 0; lane < requests_.size(); ++lane) {
      inspector.watch({.index = lane,
                       .requests = {route.source, route.destination, qp_of(lane)},
                       .requester_qp = qp_of(lane),
                       .pmtu = spec_.pmtu,
                       .psns = 2 * transfer_packets});
    }
    cross(
        attempt, [&](auto frames) { inspector.inspect(frames); }, deadline);
    for (auto& monitor : monitors) require_passes(monitor.roce().finish());
  }

  void run_mrc(Attempt& attempt, Time deadline) {
    setup_.mrc_port = roce_port;
    setup_.mrc_pmtu = spec_.pmtu;
    auto monitors = monitors_for_lanes(attempt, setup_, requests_.size());
    MrcInspector inspector(monitors, roce_port, 0);
    for (std::size_t lane = 0; lane < requests_.size(); ++lane) {
      auto& log = inspector.watch({.requester = qp_of(lane), .responder = qp_of(lane)}).log;
      log.delay = 1ms;
      mrc_logs_.push_back(&log);
    }
    // A loss would leave the wire idle until the requester's timer ran out.
    inspector.rule = [](const WireData& packet) {
      return packet.index % packets_per_impairment == 0 ? Impairment::reorder : Impairment::none;
    };
    cross(
        attempt, [&](auto frames) { inspector.inspect(frames); }, deadline);
    mrc_logs_.clear();
    for (auto& monitor : monitors) require_passes(monitor.mrc().finish());
  }

  RingTester tester_;
  JobSpec spec_;
  PortConfig& near_;
  PortConfig& far_;
  MonitorSetup setup_;
  std::deque<HostPool> nics_;               ///< There is a pool of two for each lane.
  std::vector<RingPort::Queue*> requests_;  ///< Each lane reads its requests from one of these.
  /// A transfer of mrc/pair is about one window long, so each lane's log is emptied as often.
  std::vector<MrcWireLog*> mrc_logs_;
};

/// Times the wire of `roce/pair` or `mrc/pair`, with its checkers and a rule that impairs one
/// packet in a thousand. Two of the tester's peers stand in for the NICs, and are not timed.
double measure_wire(Rig& rig, RankProtocol protocol, bool reads_payloads, Duration duration) {
  std::map<std::size_t, LaneWork> work;
  const auto deadline = rig.loop->now() + duration;
  while (work.empty() || rig.loop->now() < deadline)
    WireTransfer(rig, protocol, reads_payloads).run(deadline, work);
  double rate = 0;
  for (const auto& [lane, done] : work)
    rate += static_cast<double>(done.packets) / to_seconds(done.spent);
  return rate;
}

/// Times the slower end of a collective's transport, with one connection on each core.
double measure_peers(Rig& rig, RankProtocol protocol, Duration duration) {
  RingTester tester(rig);
  const auto spec = spec_for(protocol);
  {
    // The pools deal the hosts in turn, so both ends of a connection share a thread. A pool begins
    // a host's turn by reading its port.
    HostPools pools(tester.add_attempt());
    for (const auto end : {TurnClock::first, TurnClock::second}) {
      const auto in = end == TurnClock::first ? to_sender : from_sender;
      const auto out = end == TurnClock::first ? from_sender : to_sender;
      for (std::size_t core = 0; core < tester.cores; ++core) {
        auto& queue = tester.add_host(pools.next_pool(), spec, core, in, out);
        queue.before_reading = [&tester, core, end](bool /*was_emptied*/) {
          tester.clocks[core].turn_to(end, *tester.rig.loop);
        };
      }
    }
    pools.start();
    tester.await_writers(rig.loop->now() + duration, UINT64_MAX);
  }
  double rate = 0;
  for (std::size_t core = 0; core < tester.cores; ++core) {
    const auto& clock = tester.clocks[core];
    const auto slower = std::max(clock.spent(TurnClock::first), clock.spent(TurnClock::second));
    rate += static_cast<double>(tester.delivered(core)) / to_seconds(slower);
  }
  return rate;
}

}  // namespace

std::vector<TransportMeasurement> transport_measurements(const std::string& prefix) {
  const auto wire = [](RankProtocol protocol, bool reads_payloads) {
    return
        [=](Rig& rig, Duration time) { return measure_wire(rig, protocol, reads_payloads, time); };
  };
  const auto peers = [](RankProtocol protocol) {
    return [=](Rig& rig, Duration time) { return measure_peers(rig, protocol, time); };
  };
  std::vector<TransportMeasurement> all{
      {"wire.roce.4096", wire(RankProtocol::roce, /*reads_payloads=*/false)},
      {"wire.mrc.4096", wire(RankProtocol::mrc, /*reads_payloads=*/false)},
      {"wire-verify.roce.4096", wire(RankProtocol::roce, /*reads_payloads=*/true)},
      {"wire-verify.mrc.4096", wire(RankProtocol::mrc, /*reads_payloads=*/true)},
      {"peer.roce.4096", peers(RankProtocol::roce)},
      {"peer.mrc.4096", peers(RankProtocol::mrc)}};
  std::erase_if(all, [&](const auto& each) { return !each.name.starts_with(prefix); });
  return all;
}

void add_transport_rings(Testbed& testbed, std::size_t cores) {
  auto& port = testbed.ports.emplace_back(PortConfig{{ring_device, {}, "bench"}, ring_device});
  port.queues = static_cast<std::uint16_t>(cores * rings_per_core);
}

}  // namespace wireproof
