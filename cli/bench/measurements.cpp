#include "cli/bench/measurements.h"

#include <fmt/core.h>

#include "checkers/streams/stream_receiver.h"
#include "cli/bench/writer.h"
#include "generators/streams/stream_lane.h"
#include "harness/ports/pump.h"

namespace wireproof {
namespace {

/// So many frames wait in a ring at a time. Their buffers are more than an L2 cache holds.
constexpr std::size_t replayed_frames = 992;

/// The replay leaves out one packet in this many, which the receiver must find.
constexpr std::size_t packets_per_gap = 1000;
/// A measurement gives up if no packet moves for this long.
constexpr Duration longest_standstill = 30s;

/// Runs the tasks on their own threads, and returns how fast `count` rises over at least
/// `duration`. On a busy machine a thread may wait longer than that for a CPU. So the measurement
/// starts only when packets have moved, and lasts until more have.
double rate_while(Loop& loop, const std::vector<Task*>& tasks,
                  const std::function<std::uint64_t()>& count, Duration duration) {
  const auto await_count_above = [&](std::uint64_t earlier) {
    if (loop.run_until([&] { return count() > earlier; }, loop.now() + longest_standstill)) return;
    throw TesterError(fmt::format("no packet moved for {}, so there is no figure",
                                  format_duration(longest_standstill)));
  };
  const auto running = loop.start(tasks);
  await_count_above(0);
  loop.sleep(duration / 10);  // This warms the caches.

  const auto start = loop.now();
  const auto before = count();
  loop.sleep(duration);
  await_count_above(before);
  const auto packets = count() - before;
  return static_cast<double>(packets) / to_seconds(loop.now() - start);
}

/// Fills a ring with a stream's frames, so that the receiver can be timed alone on one core.
class Replay {
 public:
  Replay(Rig& rig, const PortConfig& port, const StreamPlan& plan)
      : due(plan.flows),
        loop_(*rig.loop),
        queue_(rig.port(port).queue(0)),
        lane_(plan, 0, 1),
        skipped_(plan.flows) {}

  /// The receiver must find these counts.
  std::vector<FlowTally> due;

  /// Returns the frames per second that `receive` takes out of the ring.
  double time(const std::function<void()>& receive, Duration duration) {
    Duration spent{};
    std::uint64_t frames = 0;
    for (; spent < duration; frames += replayed_frames) {
      for (std::size_t i = 0; i < replayed_frames; i += burst_size) send_burst();
      const auto start = loop_.now();
      receive();
      spent += loop_.now() - start;
    }
    return static_cast<double>(frames) / to_seconds(spent);
  }

 private:
  void send_burst() {
    const auto now = loop_.now();
    const auto slots = queue_.reserve(burst_size);
    if (random_() % packets_per_gap < burst_size) {
      skipped_[lane_.packets_sent() % due.size()] = true;
      lane_.sent(1, now);
    }
    for (std::size_t i = 0; i < burst_size; ++i) {
      const auto flow = (lane_.packets_sent() + i) % due.size();
      ++due[flow].arrived;
      if (skipped_[flow]) ++due[flow].gaps;
      skipped_[flow] = false;
    }
    lane_.fill(slots, now);
    if (queue_.transmit() != burst_size) throw TesterError("the ring is too small for the replay");
    lane_.sent(burst_size, now);
  }

  Loop& loop_;
  PortQueue& queue_;
  StreamLane lane_;
  std::vector<bool> skipped_;  ///< It says for each flow whether its latest packet was left out.
  std::minstd_rand random_;
};

}  // namespace

double measure_generating(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration) {
  plan.start = rig.loop->now();
  StreamLane lane(plan, 0, 1);
  Pump pump({.clock = *rig.loop, .port = rig.port(port), .sources = {&lane}});
  const auto rate = rate_while(
      *rig.loop, {&pump}, [&] { return lane.packets_sent(); }, duration);
  if (pump.lost_link() || rig.port(port).settle().unsent != 0)
    throw TesterError("the port took frames that it did not send, so there is no figure");
  return rate;
}

double measure_receiving(Rig& rig, const PortConfig& port, StreamPlan plan, bool reads_payloads,
                         Duration duration) {
  plan.start = rig.loop->now();
  StreamTally tally(plan,
                    {.delay_threshold = 1min, .steady = {true}, .reads_payloads = reads_payloads});
  StreamReceiver receiver(plan.link.destination, 0);
  receiver.expect(tally);
  Pump pump({.clock = *rig.loop, .port = rig.port(port), .sink = &receiver});
  Replay replay(rig, port, plan);
  const auto rate = replay.time(
      [&] {
        while (pump.poll() == Time::min()) {
        }
      },
      duration);
  const auto log = tally.log();
  const auto agree = [](const FlowTally& found, const FlowTally& due) {
    return found.arrived == due.arrived && found.gaps == due.gaps &&
           found.corrupted + found.reordered + found.duplicated == 0;
  };
  if (std::ranges::equal(log.phases[0].flows, replay.due, agree)) return rate;
  throw TesterError("the receiver does not find the packets that were left out");
}

double measure_bare_crc(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration) {
  plan.start = rig.loop->now();
  auto& queue = rig.port(port).queue(0);
  const auto receive = [&] {
    for (auto frames = queue.receive(); !frames.empty(); frames = queue.receive()) {
      for (const auto& frame : frames) finish_icrc(0, frame.bytes.subspan(plan.format.ip_offset()));
    }
  };
  return Replay(rig, port, plan).time(receive, duration);
}

double measure_stream_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                             StreamPlan plan, Duration duration) {
  plan.start = rig.loop->now();
  StreamLane lane(plan, 0, 1);
  StreamTally tally(plan, {.delay_threshold = 1min, .steady = {true}});
  StreamReceiver receiver(plan.link.destination, 0);
  receiver.expect(tally);
  Pump sender({.clock = *rig.loop, .port = rig.port(from), .sources = {&lane}});
  Pump taker({.clock = *rig.loop, .port = rig.port(to), .sink = &receiver});
  const auto rate = rate_while(
      *rig.loop, {&sender, &taker}, [&] { return tally.arrived(); }, duration);
  if (tally.anomalies() != 0) throw TesterError("the link lost or damaged packets");
  return rate;
}

double measure_mrc_across(Rig& rig, const PortConfig& from, const PortConfig& to,
                          Duration duration) {
  IdleCase idle(rig);
  const JobSpec spec{.protocol = RankProtocol::mrc,
                     .window = 16 * Writer::message_size,
                     .timeout_ns = 1'000'000'000,
                     .base_rtt_ns = 1'000'000};
  const std::array addresses{from.ip.at(IpVersion::v4).address.address,
                             to.ip.at(IpVersion::v4).address.address};
  // Each side runs on a thread of its own, and so needs a watch of its own.
  std::deque<Attempt> attempts;
  std::deque<HostPool> pools;
  std::deque<Writer> writers;
  for (std::size_t side = 0; side < 2; ++side) {
    auto& pool =
        pools.emplace_back(attempts.emplace_back(idle.context, std::vector<std::string>()));
    const auto host = pool.add({side == 0 ? &from : &to}, 1);
    pool.ports(host).resolve(addresses[1 - side]);
    const IpHeader ip{.source = addresses[side], .destination = addresses[1 - side]};
    pool.attach(host, writers.emplace_back(spec, pool.ports(host), ip, /*qp=*/0x100));
  }
  writers[0].start_writing();
  const auto packets = [&] { return writers[0].delivered(); };
  const auto rate = rate_while(*rig.loop, {&pools.front(), &pools.back()}, packets, duration);
  if (writers[0].has_failed()) throw TesterError("the MRC connection ended");
  return rate;
}

}  // namespace wireproof
