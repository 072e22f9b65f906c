#include "suites/switch/congestion.h"

#include <fmt/format.h>

#include <algorithm>

#include "harness/spec/switching.h"

namespace wireproof {
namespace {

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

}  // namespace

HeldQueue hold_queue(SwitchTrial& t, FlowPlan plan, double bytes, std::size_t samples) {
  const auto size = static_cast<double>(plan.packet.encode({}).size() + 18);
  const auto window = static_cast<std::uint32_t>(bytes / size) + 2;
  const auto dip = std::max(window / 16, 1U);
  plan.window = window;
  plan.rate = t.settings.times_bottleneck(10);
  auto& flow = t.bench.start(plan);
  const auto round = samples + 3 * window + 64;
  for (std::size_t rounds = 1; rounds <= 5 && steady_samples(flow, dip).size() < samples;
       ++rounds) {
    if (!t.await(flow, [&] { return flow.sent.size() >= rounds * round; })) break;
  }
  t.finish(flow);
  auto steady = steady_samples(flow, dip);
  const auto path =
      to_seconds(flow.least_latency()) * t.settings.bottleneck.bps / wire_bits(flow.frame_size);
  if (steady.size() < samples / 2 || path > window / 2.0) {
    throw Inconclusive(fmt::format(
        "the tester could not keep {} queued towards host3; is that port shaped to {}?",
        format_quantity(bytes, "B"), format_quantity(t.settings.bottleneck.bps, "b/s")));
  }
  const auto packets = [&](double count) {
    return std::max(count, 0.0) * static_cast<double>(flow.frame_size);
  };
  return {flow,
          {packets(window - 1 - path), packets(window - 2 - dip - path), packets(window)},
          std::move(steady)};
}

double certain_depth(const SwitchTrial& t) { return 1.25 * t.settings.marking.high + 8192; }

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
