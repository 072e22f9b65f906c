// The tester's own Portals peers talk across a fabric. Every case also judges whether each message
// took effect once, which the fixture does.

#include <fmt/core.h>

#include <algorithm>

#include "engine/peers/portals/portals_fabric_fixture.h"
#include "harness/spec/portals.h"
#include "harness/wire/portals/portals.h"
#include "suites/portals/portals_cases.h"

namespace wireproof {
namespace {

using Fixture = PortalsFabricFixture;

constexpr std::size_t few_conversations = 4;
/// With this many, ECMP is all but sure to put some on each uplink.
constexpr std::size_t many_conversations = 32;
constexpr std::uint32_t small_message_size = 8;
constexpr double small_messages_load = 0.002;
/// Large messages of which more than this percentage completes have filled no queue.
constexpr double unhindered_percent = 95;
constexpr double portals_share_of_mix = 0.7;
constexpr double udp_share_of_mix = 0.3;
constexpr std::uint32_t udp_payload_size = 1024;

void keep_order(Fixture& test) {
  auto load = test.puts(test.settings.load / 2);
  load.conversations = few_conversations;
  test.start({load});
  test.attempt.loop.sleep(test.settings.steady_time);
  test.stop();

  const auto& log = test.log;
  const auto& rule = portals::kept_in_order;
  // A put is several chunks, so fewer than one for each means that most were sent twice.
  if (log.overtaken == 0 && log.order_checked < log.flows.front().completed) {
    test.findings.not_provoked(rule, "most packets were resent, which hides their order");
    return;
  }
  test.findings.check(
      rule, log.overtaken == 0, std::string(rule.text),
      fmt::format("{} of {} packets were overtaken", log.overtaken, log.order_checked),
      log.first_overtaken, Basis::certain);
}

void outlast_loss(Fixture& test) {
  test.start({test.puts(test.settings.load / 2)});
  test.log.discard_share = test.settings.random_loss;
  test.attempt.loop.sleep(test.settings.steady_time);
  test.log.discard_share = 0;
  test.stop();
  if (test.log.discarded == 0)
    test.findings.raise_doubt("no packet was lost: raise random-loss or steady-time");
}

std::vector<Fault> two_uplink_flaps(const Testbed& testbed) {
  const auto flap = Fault::on_link(testbed.link("uplink"));
  return {flap, flap};
}

std::vector<Fault> spine_restart(const Testbed& testbed) {
  return {Fault::restart_of(testbed.device("spine"))};
}

void outlast_faults(Fixture& test) {
  auto load = test.puts(test.settings.load / 2);
  load.conversations = many_conversations;
  test.start({load});
  test.play_faults();
  test.stop();
  const auto longest_put = test.latency(0, 1);
  test.findings.hold_to_limit(portals::recovers_in_time, "recovery", longest_put,
                              test.settings.max_recovery);
}

void send_small_messages(Fixture& test) {
  // The receiver sends about as much as the sender, so each direction is loaded.
  auto load = test.puts(test.settings.load / 2);
  load.message_size = small_message_size;
  const auto share = test.measure({load}).front().share;
  const auto offered = test.log.flows.front().offered_rate;
  test.findings.measure_aside("message-rate", scaled_figure(share, offered / 100, "messages/s"));
  test.findings.hold_to_limit(portals::message_rate, "share-of-offered", share,
                              test.settings.min_message_share);
}

void pass_large_messages(Fixture& test) {
  const auto& testbed = test.attempt.rig.testbed;
  auto small = test.puts(small_messages_load);
  small.message_size = small_message_size;
  small.conversations = few_conversations;
  small.dscp = test.settings.urgent_dscp;
  auto large = test.puts(test.settings.load);
  std::vector loads{small, large};
  if (std::ranges::count(testbed.ports, "host3", &PortConfig::name) != 0) {
    large.from = &testbed.port("host3");
    loads.push_back(large);
  }
  const auto measured = test.measure(loads);

  const auto& large_share = measured[1].share.estimate;
  if (large_share.value > unhindered_percent) {
    throw Unsupported(
        "the large messages filled no queue: it needs a port host3, or a link slower than host1");
  }
  if (large_share.high > unhindered_percent) {
    test.findings.not_provoked(portals::small_pass_large,
                               "the tester fell behind, so it may have filled no queue");
    return;
  }
  // The tester's own port has one queue, in which a small put may wait for a window of large
  // packets. Whether it does depends on how the flows fall together, so that belongs to the
  // uncertainty.
  const auto& port = testbed.port("host1");
  const auto own_wait =
      portals_window * wire_bits(port.mtu) / test.attempt.rig.port(port).speed().bps;
  auto latency = measured[0].latency_p99;
  latency.estimate.low = std::max(latency.estimate.low - own_wait, 0.0);
  test.findings.hold_to_limit(portals::small_pass_large, "small-latency", latency,
                              test.settings.max_small_latency);
}

void mix_with_ip(Fixture& test) {
  const auto puts = test.puts(portals_share_of_mix * test.settings.load);
  auto udp = test.puts(udp_share_of_mix * test.settings.load);
  udp.conversations = 0;
  udp.message_size = udp_payload_size;
  const auto puts_alone = test.measure({puts}).front().share;
  const auto udp_alone = test.measure({udp}).front().share;
  const auto mixed = test.measure({puts, udp});

  const auto& limit = test.settings.min_mix_share;
  test.findings.hold_to_limit(portals::fair_mix, "portals-kept",
                              percentage_figure(mixed[0].share, puts_alone), limit);
  test.findings.hold_to_limit(portals::fair_mix, "ip-kept",
                              percentage_figure(mixed[1].share, udp_alone), limit);
}

}  // namespace

Recipes portals_fabric_cases() {
  return Suite<Fixture>::of({
      {.id = "portals/fabric/order",
       .title = "Each conversation keeps its order",
       .requirements = {portals::delivered_once, portals::kept_in_order},
       .script = keep_order},
      {.id = "portals/fabric/loss",
       .title = "Across random loss, each message takes effect once",
       .requirements = {portals::delivered_once},
       .script = outlast_loss},
      {.id = "portals/fabric/flaps",
       .title = "Across an uplink's flaps, each message takes effect once",
       .requirements = {portals::delivered_once, portals::recovers_in_time},
       .script = outlast_faults,
       .needs = {.faults = two_uplink_flaps}},
      {.id = "portals/fabric/restart",
       .title = "Across a spine's restart, each message takes effect once",
       .requirements = {portals::delivered_once, portals::recovers_in_time},
       .script = outlast_faults,
       .needs = {.faults = spine_restart}},
      {.id = "portals/fabric/message-rate",
       .title = "Small messages reach the rate that is offered",
       .requirements = {portals::delivered_once, portals::message_rate},
       .script = send_small_messages},
      {.id = "portals/fabric/classes",
       .title = "Small messages do not wait behind large ones of another class",
       .requirements = {portals::delivered_once, portals::small_pass_large},
       .script = pass_large_messages},
      {.id = "portals/fabric/mix",
       .title = "Portals and IP traffic, 70 to 30, against each alone",
       .requirements = {portals::delivered_once, portals::fair_mix},
       .script = mix_with_ip},
  });
}

}  // namespace wireproof
