#include "engine/probes/congestion.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/counter_rise.h"
#include "harness/spec/switch_ports.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

using Samples = std::vector<const ReceivedFrame*>;

constexpr double flood_factor = 10;
/// A flood's rate is known well enough after this many packets to give up on a slow one.
constexpr std::size_t packets_to_know_rate = 4096;
constexpr std::size_t most_rounds = 6;
/// A switch that averages its queue's depth has caught up after this many packets more.
constexpr std::uint32_t averaging_packets = 32;
/// A queue that drains this much more slowly than the shaper is not at the shaper.
constexpr double slowest_drain = 1.25;
/// This is what a frame adds to its IP packet: the Ethernet header and the FCS.
constexpr std::size_t frame_overhead = 18;

struct QueueOverflowed : Inconclusive {
  using Inconclusive::Inconclusive;
};

std::string rate_text(BitRate rate) { return format_quantity(rate.bps, "b/s"); }

/// Returns the packets around which the flow's window stayed full, to within `dip` packets, for a
/// window's worth before and after. So it does not matter whether the switch averages, nor whether
/// it marks on entry or on exit.
Samples steady_samples(const ProbeFlow& flow, std::uint32_t dip) {
  const auto window = flow.plan.window;
  std::vector<std::uint32_t> full_since(flow.sent.size());
  for (std::uint32_t i = 0, since = 0; i < flow.sent.size(); ++i) {
    if (flow.sent[i].ahead + 1 + dip < window) since = i + 1;
    full_since[i] = since;
  }
  Samples samples;
  for (const auto& packet : flow.arrived) {
    const auto later = packet.sequence + window;
    if (later >= full_since.size()) continue;
    if (full_since[later] + window + averaging_packets <= packet.sequence)
      samples.push_back(&packet);
  }
  return samples;
}

/// A queue that has dropped a packet which it could have marked held less than the window.
bool has_overflowed(const ProbeFlow& flow) {
  const auto delivered = flow.delivered();
  for (std::uint32_t i = 0; i < delivered.size(); ++i) {
    if (delivered[i]) continue;
    if (decode_ip_packet(flow.packet(i)).value().header.ecn != Ecn::not_ect) return true;
  }
  return false;
}

/// Packets that leave more slowly than the shaper lets them have waited elsewhere, such as in a
/// slow tester port.
bool drains_at_shaper(const ProbeFlow& flow, const Samples& samples, BitRate shaper) {
  const auto frame_time = wire_bits(flow.frame_size) / shaper.bps;
  std::size_t slow_gaps = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    const auto gap = to_seconds(samples[i]->earliest() - samples[i - 1]->time);
    if (gap > slowest_drain * frame_time) ++slow_gaps;
  }
  return slow_gaps <= samples.size() / 2;
}

}  // namespace

bool is_too_slow(const SwitchFixture& test, const ProbeFlow& flow) {
  return flow.sent.size() >= packets_to_know_rate &&
         flow.sent_rate().bps <= test.settings.bottleneck.bps;
}

void require_overload(const SwitchFixture& test, const ProbeFlow& flow) {
  if (flow.sent_rate().bps > test.settings.bottleneck.bps) return;
  throw Inconclusive(fmt::format(
      "the tester port {} sent only {}, which cannot fill a queue that drains at {}",
      flow.from->name, rate_text(flow.sent_rate()), rate_text(test.settings.bottleneck)));
}

ProbeFlow& flood(SwitchFixture& test, FlowPlan plan,
                 const std::function<bool(const ProbeFlow&)>& enough) {
  const auto& settings = test.settings;
  const auto packets = settings.max_burst / static_cast<double>(plan.packet.payload_size);
  plan.count = static_cast<std::uint32_t>(std::min<double>(packets, most_flow_packets));
  plan.rate = settings.times_bottleneck(flood_factor);
  auto& flow = test.ports.start(plan);

  // A flow that obeys a pause is slow because the queue is full.
  const auto stops = [&] { return test.ports.stops(*flow.from, settings.dscp.priority); };
  const auto was_paused = [&, before = stops()] { return plan.obeys && stops() > before; };
  bool had_enough = false;
  test.await(flow, [&] {
    had_enough = enough(flow);
    return had_enough || flow.done() || (!was_paused() && is_too_slow(test, flow));
  });
  flow.stop();
  if (!had_enough && !was_paused()) require_overload(test, flow);
  return flow;
}

HeldQueue hold_queue(SwitchFixture& test, FlowPlan plan, double bytes, std::size_t samples,
                     double least) {
  const auto shaper = test.settings.bottleneck;
  const auto size = static_cast<double>(plan.packet.encode({}).size() + frame_overhead);
  // One packet is being sent by the switch, and one is about to be sent by the tester.
  const auto window = static_cast<std::uint32_t>(bytes / size) + 2;
  plan.window = window;
  plan.obeys = test.settings.dscp.priority;
  plan.rate = test.settings.times_bottleneck(flood_factor);
  auto& flow = test.ports.start(plan);
  const auto packets_on_path = [&] {
    return to_seconds(flow.least_latency()) * shaper.bps / wire_bits(flow.frame_size);
  };

  // A tester that stalls lets the queue dip. Each round allows four times the dip, and knows less.
  const auto packets_per_round =
      samples + 3 * std::size_t{window} + 2 * std::size_t{averaging_packets};
  std::uint32_t dip = 0;
  for (std::size_t round = 0; round < most_rounds; ++round) {
    if (steady_samples(flow, dip).size() >= samples) break;
    const auto is_over = [&] { return flow.sent.size() >= (round + 1) * packets_per_round; };
    if (!test.await(flow, is_over)) break;
    const auto spare = std::max(window - 2 - packets_on_path() - least / size, 0.0);
    const auto most_dip = least > 0 ? static_cast<std::uint32_t>(spare) : window;
    dip = std::min(std::max(window / 16, 1U) << (2 * round), most_dip);
  }
  test.finish(flow);
  if (has_overflowed(flow)) {
    throw QueueOverflowed(
        fmt::format("{} packets were lost with at most {} queued towards host3; the queue must "
                    "hold more than marking-high",
                    flow.lost(), format_quantity(bytes, "B")));
  }

  auto steady = steady_samples(flow, dip);
  const auto on_path = packets_on_path();
  const auto in_bytes = [&](double count) { return std::max(count, 0.0) * size; };
  const Estimate depth{.value = in_bytes(window - 1 - on_path),
                       .low = in_bytes(window - 2.0 - dip - on_path),
                       .high = in_bytes(window)};
  if (steady.size() < samples / 2 || on_path > window / 2.0 || depth.low < least ||
      !drains_at_shaper(flow, steady, shaper)) {
    throw Inconclusive(
        fmt::format("the tester sent {}, and could not keep {} queued towards host3; is that port "
                    "shaped to {}?",
                    rate_text(flow.sent_rate()), format_quantity(bytes, "B"), rate_text(shaper)));
  }
  return {.flow = flow, .depth = depth, .samples = std::move(steady)};
}

HeldQueue hold_above_threshold(SwitchFixture& test, const FlowPlan& plan, std::size_t samples,
                               double factor) {
  const auto high = test.settings.marking.high;
  const auto least = factor * 1.05 * high;
  // The first depth leaves room for the tester's stalls. The second suits a shallow queue.
  const auto roomy_depth = factor * (1.5 * high + 8192);
  const auto tight_depth = factor * (1.12 * high + 4096);
  try {
    return hold_queue(test, plan, roomy_depth, samples, least);
  } catch (const QueueOverflowed&) {
    return hold_queue(test, plan, tight_depth, samples, least);
  }
}

bool is_marked(const ReceivedFrame& packet) { return packet.ip().header.ecn == Ecn::ce; }

FlowPlan lossless_flow(const SwitchFixture& test, const std::string& from, const std::string& to) {
  auto plan = test.flow(from, to, test.settings.dscp.lossless);
  plan.obeys = test.settings.dscp.priority;
  plan.kept_bytes = header_bytes;
  return plan;
}

unsigned lossless_mask(const SwitchFixture& test) { return 1U << test.settings.dscp.priority; }

FirstPause provoke_pause(SwitchFixture& test, const std::string& from, const PauseKind& kind) {
  const CounterRise counter(test, from, kind.sent_counter);
  const auto& port = test.port(from);
  const auto priority = test.settings.dscp.priority;
  const auto start = test.loop.now();
  const auto stops_before = test.ports.stops(port, priority);
  auto& flow = flood(test, lossless_flow(test, from, "host3"), [&](const ProbeFlow& so_far) {
    return test.ports.stops(port, priority) > stops_before || so_far.shows_loss();
  });
  test.drain(flow);
  const auto pauses = test.ports.pauses(port, start);
  for (const auto* frame : pauses) {
    const auto pause = decode_pause(frame->frame).value().pause;
    if (pause.names(priority) && pause.quanta[priority] != 0) return {flow, *frame};
  }

  const auto counted = counter.read();
  const auto absence = fmt::format("no pause for priority {} reached {}", priority, port.name);
  if (!counted) {
    throw Inconclusive(fmt::format("{}, and without a {} counter the tester's port may be to blame",
                                   absence, kind.sent_counter));
  }
  if (*counted != 0 && pauses.empty()) {
    throw Inconclusive(fmt::format(
        "the tester port {} keeps pause frames from software: the switch counts {} sent", port.name,
        *counted));
  }
  const auto& rule = kind.link_wide ? switch_ports::sends_link_pause : switching::lossless;
  if (flow.lost() != 0) test.expect_no_loss(rule, flow, "the lossless class, which was not paused");
  throw Inconclusive(absence);
}

}  // namespace wireproof
