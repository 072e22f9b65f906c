#include "engine/probes/congestion.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr std::size_t most_rounds = 6;

/// The packets that joined the queue after a window's worth, and before another, had found it full.
/// So it does not matter whether the switch averages, nor whether it marks on entry or on exit.
std::vector<const Seen*> steady_samples(const BenchFlow& flow, std::uint32_t dip) {
  const auto window = flow.plan.window;
  std::vector<std::uint32_t> full_since(flow.sent.size());
  for (std::uint32_t i = 0, since = 0; i < flow.sent.size(); ++i) {
    if (flow.sent[i].ahead + 1 + dip < window) since = i + 1;
    full_since[i] = since;
  }
  std::vector<const Seen*> samples;
  for (const auto& packet : flow.arrived) {
    const auto later = packet.sequence + window;
    if (later < full_since.size() && full_since[later] + window + 32 <= packet.sequence)
      samples.push_back(&packet);
  }
  return samples;
}

/// A queue that has dropped a packet which it could have marked held less than the window.
bool overflowed(const BenchFlow& flow) {
  const auto delivered = flow.delivered();
  for (std::uint32_t i = 0; i < delivered.size(); ++i) {
    if (!delivered[i] && decode_ip_packet(flow.packet(i)).value().header.ecn != Ecn::not_ect)
      return true;
  }
  return false;
}

struct Overflowed : Inconclusive {
  using Inconclusive::Inconclusive;
};

}  // namespace

HeldQueue hold_queue(SwitchTrial& t, FlowPlan plan, double bytes, std::size_t samples,
                     double least) {
  plan.obeys = t.settings.dscp.priority;
  const auto size = static_cast<double>(plan.packet.encode({}).size() + 18);
  const auto window = plan.window = static_cast<std::uint32_t>(bytes / size) + 2;
  plan.rate = t.settings.times_bottleneck(10);
  auto& flow = t.bench.start(plan);
  const auto packets_on_path = [&] {
    return to_seconds(flow.least_latency()) * t.settings.bottleneck.bps /
           wire_bits(flow.frame_size);
  };
  // A tester that stalls lets the queue dip. Each round allows more of that, and knows less.
  std::uint32_t dip = 0;
  for (std::size_t round = 1; round <= most_rounds && steady_samples(flow, dip).size() < samples;
       ++round) {
    if (!t.await(flow, [&] { return flow.sent.size() >= round * (samples + 3 * window + 64); }))
      break;
    const auto most_dip = std::max(window - 2 - packets_on_path() - least / size, 0.0);
    dip = std::min(std::max(window / 16, 1U) << 2 * (round - 1),
                   least > 0 ? static_cast<std::uint32_t>(most_dip) : window);
  }
  t.finish(flow);
  if (overflowed(flow)) {
    throw Overflowed(
        fmt::format("{} packets were lost with at most {} queued towards host3; the queue must "
                    "hold more than marking-high",
                    flow.lost(), format_quantity(bytes, "B")));
  }
  auto steady = steady_samples(flow, dip);
  const auto path = packets_on_path();
  const auto in_bytes = [&](double count) { return std::max(count, 0.0) * size; };
  const Estimate depth{in_bytes(window - 1 - path), in_bytes(window - 2.0 - dip - path),
                       in_bytes(window)};
  if (steady.size() < samples / 2 || path > window / 2.0 || depth.low < least) {
    throw Inconclusive(fmt::format(
        "the tester could not keep {} queued towards host3; is that port shaped to {}?",
        format_quantity(bytes, "B"), format_quantity(t.settings.bottleneck.bps, "b/s")));
  }
  return {flow, depth, std::move(steady)};
}

HeldQueue hold_above_threshold(SwitchTrial& t, const FlowPlan& plan, std::size_t samples,
                               double factor) {
  const auto high = t.settings.marking.high;
  try {
    return hold_queue(t, plan, factor * (1.5 * high + 8192), samples, factor * 1.05 * high);
  } catch (const Overflowed&) {
    return hold_queue(t, plan, factor * (1.12 * high + 4096), samples, factor * 1.05 * high);
  }
}

FlowPlan lossless_flow(const SwitchTrial& t, const std::string& from, const std::string& to) {
  auto plan = t.flow(from, to, t.settings.dscp.lossless);
  plan.obeys = t.settings.dscp.priority;
  return plan;
}

FirstPause provoke_pause(SwitchTrial& t, const std::string& from) {
  const CounterRise counter(t, from, "tx-pauses");
  const auto& port = t.port(from);
  const auto priority = t.settings.dscp.priority;
  const auto [start, before] = std::pair(t.loop.now(), t.bench.stops(port, priority));
  const auto is_paused = [&, earlier = before] { return t.bench.stops(port, priority) > earlier; };
  auto& flow = t.drain(t.flood(lossless_flow(t, from, "host3"), [&](const BenchFlow& one) {
    return is_paused() || one.shows_loss();
  }));
  for (const auto* frame : t.bench.pauses(port, start)) {
    const auto pause = decode_pause(frame->frame).value().pause;
    if (pause.names(priority) && pause.quanta[priority] != 0) return {flow, *frame};
  }
  const auto sent = counter.read();
  if (sent > 0U && t.bench.pauses(port, start).empty()) {
    throw Unsupported(fmt::format(
        "the tester port {} keeps pause frames from software: the switch counts {} sent", port.name,
        *sent));
  }
  if (sent && flow.lost() != 0)
    t.require_no_loss(switching::lossless, flow, "the lossless class, which was not paused");
  throw Inconclusive(fmt::format(
      "no pause for priority {} reached {}{}", priority, port.name,
      sent ? "" : ", and without a tx-pauses counter the tester's port may be to blame"));
}

}  // namespace wireproof
