#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/counter_rise.h"
#include "engine/probes/paused_flows.h"
#include "harness/spec/switch_ports.h"
#include "harness/wire/ip/udp.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr std::uint32_t frame_sizes = 32;
constexpr std::uint32_t frames_of_each_size = 8;
constexpr std::size_t shortest_payload = 16;
/// The overload of a slow port ends when it has drawn this many pauses.
constexpr std::size_t pauses_per_overload = 4;
constexpr double overload_factor = 2;
constexpr double highest_fast_load = 0.9;

/// The roles of the fastest and the slowest of host1, host2 and host3.
struct MixedPorts {
  std::string fast;
  std::string slow;
};

MixedPorts mixed_ports(const SwitchFixture& test) {
  const std::array<std::string, 3> roles{"host1", "host2", "host3"};
  const auto speed = [&](const std::string& role) { return test.speed(role).bps; };
  MixedPorts ports{.fast = *std::ranges::max_element(roles, {}, speed),
                   .slow = *std::ranges::min_element(roles, {}, speed)};
  if (ports.fast == ports.slow) throw Unsupported("host1, host2 and host3 all have the same speed");
  return ports;
}

std::string port_text(const SwitchFixture& test, const std::string& role) {
  return fmt::format("{} at {}", role, format_quantity(test.speed(role).bps, "b/s"));
}

std::string path_text(const SwitchFixture& test, const std::string& from, const std::string& to) {
  return fmt::format("from {} to {}", port_text(test, from), port_text(test, to));
}

/// The frames come one at a time, so that each finds an empty queue and may be cut through.
void expect_frames_pass(SwitchFixture& test, const std::string& from, const std::string& to) {
  const auto& rule = switch_ports::crosses_speeds;
  auto plan = test.flow(from, to, test.settings.dscp.lossy);
  const auto headers = ip_header_size(plan.packet.ip.version()) + udp_header_size;
  const auto longest = std::min(test.port(from).mtu, test.port(to).mtu) - headers;
  plan.packet.kind = TestPacket::Kind::udp;
  plan.packet.payload_size = longest;
  plan.vary = [longest](TestPacket& packet, std::uint32_t sequence) {
    packet.payload_size -=
        (longest - shortest_payload) * (sequence % frame_sizes) / (frame_sizes - 1);
  };
  plan.count = frame_sizes * frames_of_each_size;
  const auto slowest = std::min({test.speed(from), test.speed(to), test.settings.bottleneck});
  plan.rate = BitRate{slowest.bps / 4};
  const auto& flow = test.send(plan);

  const auto what = "a sweep of sizes " + path_text(test, from, to);
  test.expect_no_loss(rule, flow, what);
  const auto is_changed = [&](const ReceivedFrame& received) {
    const auto sent = flow.packet(received.sequence);
    return !std::ranges::equal(decode_ip_packet(sent).value().payload, received.ip().payload);
  };
  const auto changed = std::ranges::find_if(flow.arrived, is_changed);
  const auto count = std::ranges::count_if(flow.arrived, is_changed);
  test.findings.check(rule, count == 0 && flow.reordered() == 0, what + " whole and in order",
                      fmt::format("of {} packets of {}, {} were changed and {} overtaken",
                                  flow.arrived.size(), what, count, flow.reordered()),
                      count == 0 ? Frames() : cite_both(flow, *changed), Basis::certain);
}

void frames_cross_speeds(SwitchFixture& test) {
  const auto [fast, slow] = mixed_ports(test);
  expect_frames_pass(test, fast, slow);
  expect_frames_pass(test, slow, fast);
}

/// No shaper is needed here, since the slow port's own speed is the bottleneck.
void slow_port_pauses_fast_one(SwitchFixture& test) {
  const auto ports = mixed_ports(test);
  const CounterRise counter(test, ports.fast, priority_pauses.sent_counter);
  const auto drain_rate = test.speed(ports.slow);
  const BitRate rate{
      std::min(overload_factor * drain_rate.bps, highest_fast_load * test.speed(ports.fast).bps)};
  auto& load =
      test.ports.start(LoadPlan{.sources = {{ports.fast, rate}},
                                .to = ports.slow,
                                .dscp = test.settings.dscp.lossless,
                                .payload_size = payload_for(test, rate, TestPacket().payload_size),
                                .obeys = test.settings.dscp.priority,
                                .pause_delay = test.settings.pause_delay});
  const auto stops = [&] { return load.total(&LoadCounts::pauses); };
  await_within_burst(test, load, drain_rate,
                     [&] { return stops() >= pauses_per_overload || load.shows_loss(); });
  test.finish(load);

  if (stops() == 0 && load.lost() == 0) {
    throw Inconclusive(fmt::format("the tester port {} sent {}, which drew no pause for {}",
                                   ports.fast, format_quantity(load.sent_rate().bps, "b/s"),
                                   port_text(test, ports.slow)));
  }
  if (stops() == 0 && counter.read() != 0U) {
    throw Inconclusive(fmt::format(
        "no pause reached {}, and no tx-pauses counter shows that the switch sent none, so the "
        "tester's port may keep pause frames from software",
        ports.fast));
  }
  test.expect_no_loss(switch_ports::lossless_into_slow_port, load.streams.front(),
                      "the lossless class " + path_text(test, ports.fast, ports.slow));
}

// IEEE 802.1Qbb: a quantum is 512 bit times of the link on which the pause arrives.
void expect_own_quanta(SwitchFixture& test, const std::string& from, const std::string& to) {
  const auto lossless = test.settings.dscp.lossless;
  const CounterRise counter(test, to, priority_pauses.received_counter);
  PausedFlows flows(test, {lossless}, from, to);
  flows.send(Pause::of(lossless_mask(test), longest_pause));
  flows.finish();
  if (counter.read().value_or(0) == 0 && !flows.has_stopped(lossless)) {
    throw Inconclusive(fmt::format(
        "a pause from {} had little effect, and no rx-pauses counter shows that it arrived", to));
  }
  flows.expect_gap(switch_ports::quanta_at_own_speed, lossless,
                   "the gap for the longest pause from " + port_text(test, to),
                   longest_pause_time(test, to));
}

void quanta_follow_each_port(SwitchFixture& test) {
  const auto [fast, slow] = mixed_ports(test);
  expect_own_quanta(test, fast, slow);
  expect_own_quanta(test, slow, fast);
}

}  // namespace

Recipes mixed_speed_cases() {
  using namespace switch_ports;
  const std::vector<std::string> ports{"host2", "host3"};
  return SwitchSuite::of({
      {.id = "switch/speeds/frames",
       .title = "Frames of many sizes pass from a fast port to a slow one, and back",
       .requirements = {crosses_speeds},
       .script = frames_cross_speeds,
       .needs = {.ports = ports}},
      {.id = "switch/speeds/lossless",
       .title = "A fast port that overloads a slow one is paused, and loses nothing",
       .requirements = {lossless_into_slow_port},
       .script = slow_port_pauses_fast_one,
       .needs = {.ports = ports, .features = {"classes", "pfc"}}},
      {.id = "switch/speeds/pause-time",
       .title = "A fast port and a slow one each time a pause at their own speed",
       .requirements = {quanta_at_own_speed},
       .script = quanta_follow_each_port,
       .needs = {.ports = ports, .features = {"classes", "pfc"}}},
  });
}

}  // namespace wireproof
