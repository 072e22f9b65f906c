#include "cli/bench/measurements.h"

#include <fmt/core.h>

#include <cstring>

#include "cli/bench/replay.h"
#include "cli/bench/writer.h"
#include "generators/streams/stream_sender.h"

namespace wireproof {
namespace {

/// A measurement gives up if no packet moves for this long.
constexpr Duration longest_standstill = 30s;

template <class Tasks>
std::vector<Task*> tasks_in(Tasks& all) {
  std::vector<Task*> tasks;
  tasks.reserve(all.size());
  for (auto& task : all) tasks.push_back(&task);
  return tasks;
}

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

/// Runs the tasks on their own threads until each has been timed for `duration`, and returns the
/// sum of their rates.
template <class Timed>
double rate_of_all(Loop& loop, std::deque<Timed>& timed, Duration duration) {
  const auto all_done = [&] {
    return std::ranges::all_of(timed, [&](const Timed& task) { return task.spent() >= duration; });
  };
  auto running = loop.start(tasks_in(timed));
  loop.run_until(all_done, never);
  running.reset();
  double rate = 0;
  for (const auto& task : timed) rate += task.packets_per_second();
  return rate;
}

/// Returns a sender that starts now, with its lanes in the phase that follows a trial's warm-up.
StreamSender steady_sender(Rig& rig, const PortConfig& port, StreamPlan& plan) {
  plan.start = rig.loop->now();
  plan.phases = 2;
  StreamSender sender(plan, port.queues);
  sender.request_phase(1);
  return sender;
}

/// Compares blocks of plain memory with one block, as the receiver compares payloads.
class BareComparison final : public TimedTask {
 public:
  BareComparison(const Clock& clock, std::size_t size) : TimedTask(clock), size_(size) {}

  bool found_all_equal = true;

  /// What another core has written can stay in that core's cache, and is then slower to read.
  void begin() override { memory_.assign(memory_size + size_, 1); }
  Time poll() override {
    const auto blocks = memory_size / size_;
    const auto* pattern = &memory_[memory_size];
    const auto start = now();
    for (std::size_t block = 0; block < blocks; ++block) {
      if (std::memcmp(&memory_[block * size_], pattern, size_) != 0) found_all_equal = false;
    }
    count(start, blocks);
    return Time::min();
  }

 private:
  static constexpr std::size_t memory_size = 3 << 20;

  std::size_t size_;
  Buffer memory_;
};

/// Computes the CRC of blocks of plain memory and copies them, as a peer must with each payload.
class BareCrcAndCopy final : public TimedTask {
 public:
  BareCrcAndCopy(const Clock& clock, std::size_t size) : TimedTask(clock), size_(size) {}

  void begin() override {
    window_.assign(window_size, 1);
    port_buffers_.assign(port_buffers_size, 0);
  }
  Time poll() override {
    const auto blocks = port_buffers_size / size_;
    const auto blocks_in_window = window_size / size_;
    PendingCopy copy;
    const auto start = now();
    for (std::size_t block = 0; block < blocks; ++block) {
      const auto payload = Bytes(window_).subspan(block % blocks_in_window * size_, size_);
      continue_crc32(0, payload, &copy);
      copy.defer(payload, &port_buffers_[block * size_]);
    }
    copy.finish();
    count(start, blocks);
    return Time::min();
  }

 private:
  static constexpr std::size_t window_size = 1 << 20;
  static constexpr std::size_t port_buffers_size = 2 << 20;

  std::size_t size_;
  Buffer window_;
  Buffer port_buffers_;
};

}  // namespace

double measure_generating(Rig& rig, const PortConfig& port, StreamPlan plan, Duration duration) {
  const auto sender = steady_sender(rig, port, plan);
  std::deque<Pump> pumps;
  for (const auto& lane : sender.lanes()) {
    pumps.emplace_back(Pump::Parts{.clock = *rig.loop,
                                   .port = rig.port(port),
                                   .queue = pumps.size(),
                                   .neighbour = rig.neighbour(port),
                                   .sources = {lane.get()}});
  }
  const auto rate = rate_while(
      *rig.loop, tasks_in(pumps), [&] { return sender.packets_sent(); }, duration);
  if (std::ranges::any_of(pumps, &Pump::lost_link) || rig.port(port).settle().unsent != 0)
    throw TesterError("the port took frames that it did not send, so there is no figure");
  return rate;
}

double measure_receiving(Rig& rig, const PortConfig& port, StreamPlan plan, bool reads_payloads,
                         Duration duration) {
  const auto sender = steady_sender(rig, port, plan);
  std::deque<Replay> replays;
  for (const auto& lane : sender.lanes())
    replays.emplace_back(rig, port, replays.size(), plan, *lane, reads_payloads);
  const auto rate = rate_of_all(*rig.loop, replays, duration);
  if (std::ranges::all_of(replays, &Replay::was_exact)) return rate;
  throw TesterError("the receiver does not find the packets that were left out");
}

double measure_bare_memcmp(Loop& loop, std::size_t size, std::size_t cores, Duration duration) {
  std::deque<BareComparison> comparisons;
  while (comparisons.size() < cores) comparisons.emplace_back(loop, size);
  const auto rate = rate_of_all(loop, comparisons, duration);
  if (std::ranges::all_of(comparisons, &BareComparison::found_all_equal)) return rate;
  throw TesterError("equal blocks of memory were found to differ");
}

double measure_bare_crc_and_copy(Loop& loop, std::size_t size, std::size_t cores,
                                 Duration duration) {
  std::deque<BareCrcAndCopy> tasks;
  while (tasks.size() < cores) tasks.emplace_back(loop, size);
  return rate_of_all(loop, tasks, duration);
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
