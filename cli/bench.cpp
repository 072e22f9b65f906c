#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "checkers/stream_receiver.h"
#include "cli/commands.h"
#include "cli/connect.h"
#include "cli/results_folder.h"
#include "generators/stream_lane.h"
#include "harness/ports/pump.h"

namespace wireproof {
namespace {

/// So fast that a packet is always due. The addresses are those set aside for benchmarks.
StreamPlan flood_plan(const BenchArguments& arguments, Time start) {
  const auto payload = parse_size(arguments.payload);
  if (payload < tag_size || payload > largest_pmtu) {
    throw InputError(fmt::format("--payload must be {} to {} bytes", tag_size, largest_pmtu));
  }
  return {.format = {.payload_size = payload},
          .link = {Mac{{2, 0, 0, 0, 0, 2}}, Mac{{2, 0, 0, 0, 0, 1}}},
          .ip = {IpAddress::parse("198.18.0.1"), IpAddress::parse("198.18.0.2")},
          .flows = arguments.flows,
          .packets_per_second = 1e10,
          .start = start};
}

/// Packets per second that the port takes.
double measure_sending(const BenchArguments& arguments, Duration duration) {
  Rig rig;
  rig.testbed.tester.link_timeout = 30s;
  auto& config =
      rig.testbed.ports.emplace_back(PortConfig{{"bench", {}, "--port"}, arguments.port});
  config.mtu =
      std::max<std::uint16_t>(1500, std::uint16_t(flood_plan(arguments, {}).format.ip_size()));
  rig.loop = std::make_unique<RealLoop>();
  connect_ports(rig);
  rig.await_link(config);
  auto& loop = *rig.loop;
  StreamLane lane(flood_plan(arguments, loop.now()), 0, 1);
  Pump pump({.clock = loop, .port = rig.port(config), .sources = {&lane}});
  auto running = loop.start({&pump});
  loop.sleep(duration / 10);
  const auto start = loop.now();
  const auto before = lane.packets_sent();
  loop.sleep(duration);
  const auto rate =
      static_cast<double>(lane.packets_sent() - before) / to_seconds(loop.now() - start);
  running.reset();
  if (pump.lost_link() || rig.port(config).settle().unsent != 0) {
    throw TesterError("the port took frames that it did not send, so there is no figure");
  }
  return rate;
}

/// Packets per second through every check, from frames in the cache. Making them is not timed.
double measure_checking(const BenchArguments& arguments, Duration duration) {
  const RealLoop clock;
  const auto plan = flood_plan(arguments, clock.now());
  StreamLane lane(plan, 0, 1);
  StreamTally tally(plan, {.steady = {true}});
  StreamReceiver receiver(plan.link.destination, 0);
  receiver.expect(tally);
  std::vector buffers(burst_size, Buffer(plan.format.frame_size()));
  std::vector<std::uint64_t> marks(burst_size);
  std::vector<TxSlot> slots;
  for (std::size_t i = 0; i < burst_size; ++i) slots.push_back({buffers[i], 0, &marks[i]});
  std::vector<RxFrame> frames(burst_size);
  Duration spent{};
  while (spent < duration) {
    const auto now = clock.now();
    lane.fill(slots, now);
    lane.sent(slots.size(), now);
    for (std::size_t i = 0; i < burst_size; ++i)
      frames[i] = {slots[i].buffer.first(slots[i].size), now};
    const auto start = clock.now();
    receiver.take(frames);
    spent += clock.now() - start;
  }
  if (tally.arrived() != lane.packets_sent() || tally.anomalies() != 0) {
    throw TesterError("the checker and the generator disagree");
  }
  return static_cast<double>(tally.arrived()) / to_seconds(spent);
}

}  // namespace

int bench_command(const BenchArguments& arguments) {
  const auto duration = parse_duration(arguments.duration);
  if (duration < 1ms || duration > 10min) throw InputError("--duration must be 1ms to 10min");
  const auto format = flood_plan(arguments, {}).format;
  auto all = nlohmann::ordered_json::array();
  std::string text = fmt::format("RoCEv2, {} flows, {}-byte frames, one core, port {}\n",
                                 arguments.flows, format.frame_size(), arguments.port);
  for (const auto& [name, rate] : {std::pair{"generate", measure_sending(arguments, duration)},
                                   {"check", measure_checking(arguments, duration)}}) {
    all.push_back({{"name", name}, {"value", rate}, {"unit", "packets/s"}});
    text += fmt::format("{:<9} {:>8.3f} Mpps  {}\n", name, rate / 1e6,
                        format_quantity(rate * wire_bits(format.frame_size()), "b/s"));
  }
  say(arguments.json ? all.dump(1) + "\n" : text);
  return 0;
}

}  // namespace wireproof
