#include "engine/probes/paused_flows.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/counter_rise.h"

namespace wireproof {
namespace {

constexpr double packets_per_pause = 512;
constexpr double highest_probe_rate = 200'000;
constexpr std::size_t probe_payload = 16;
/// This many packets of each class arrive before a pause is sent.
constexpr std::size_t leading_packets = 16;
/// No probe takes more than this many bits on the wire, and together they load the sending port to
/// at most `highest_probe_load`. It matters where that port is much slower than the paused one.
constexpr double probe_bits = 1200;
constexpr double highest_probe_load = 0.5;

}  // namespace

Duration longest_pause_time(const SwitchFixture& test, const std::string& role) {
  return pause_time(longest_pause, test.speed(role));
}

Mac mac_of(const SwitchFixture& test, const std::string& role) {
  return test.attempt.rig.port(test.port(role)).mac();
}

PausedFlows::PausedFlows(SwitchFixture& test, const std::vector<std::uint8_t>& classes,
                         const std::string& from, std::string to)
    : test_(test), from_(from), to_(std::move(to)) {
  const auto wanted = packets_per_pause / to_seconds(longest_pause_time(test, to_));
  const auto room = highest_probe_load * test.speed(from).bps / probe_bits;
  const auto rate =
      std::min({wanted, highest_probe_rate, room / static_cast<double>(classes.size())});
  for (const auto dscp : classes) {
    auto plan = test.flow(from, to_, dscp);
    plan.packet.payload_size = probe_payload;
    plan.packets_per_second = rate;
    flows_[dscp] = &test.ports.start(plan);
  }
  for (const auto& entry : flows_) {
    const auto& flow = *entry.second;
    test.await(flow, [&] { return flow.arrived.size() >= leading_packets; });
  }
  budget_before_ = test.attempt.watch.budget();
}

Time PausedFlows::send(const Buffer& frame) {
  const auto& port = test_.port(to_);
  const auto time = test_.ports.send_pause(port, frame);
  pauses_.push_back({.interface = port.name,
                     .time = time,
                     .bytes = frame,
                     .length = frame.size(),
                     .comment = "the pause"});
  return time;
}

void PausedFlows::finish() {
  test_.loop.sleep(2 * longest_pause_time(test_, to_));
  for (const auto& entry : flows_) entry.second->stop();
  for (const auto& entry : flows_) test_.drain(*entry.second);
  error_ = test_.timing_error(from_, to_, budget_before_);
}

Silence PausedFlows::gap(std::uint8_t dscp) const {
  if (const auto found = longest_silence(flow(dscp), pauses_.front().time, error_)) return *found;
  throw Inconclusive(
      fmt::format("DSCP {} did not reach {} both before and after the pause", dscp, to_));
}

bool PausedFlows::has_stopped(std::uint8_t dscp) const {
  const auto length = gap(dscp).length;
  if (length.low > shortest_telling_gap()) return true;
  if (length.high <= shortest_telling_gap()) return false;
  throw Inconclusive(fmt::format("the tester cannot time a pause of {}: it saw a gap of {}",
                                 format_duration(longest_pause_time(test_, to_)),
                                 estimate_text(length, "s")));
}

double PausedFlows::reaction_time() const {
  return to_seconds(pause_time(quanta_to_react, test_.speed(to_)));
}

/// Only a gap that rivals a pause can be told from the path's own jitter. Returns it in seconds.
double PausedFlows::shortest_telling_gap() const {
  return to_seconds(longest_pause_time(test_, to_)) / 4;
}

void PausedFlows::expect_gap(const Requirement& rule, std::uint8_t dscp, const std::string& what,
                             Duration length) const {
  const auto found = gap(dscp);
  const auto wanted = to_seconds(length);
  const auto margin = reaction_time();
  test_.findings.hold_to_window(rule, what, timed_figure(found.length, "s"), wanted - margin,
                                wanted + margin, evidence(found));
}

void PausedFlows::expect_no_gap(const Requirement& rule, std::uint8_t dscp,
                                const std::string& what) const {
  const auto found = gap(dscp);
  test_.findings.hold_to_window(rule, what, timed_figure(found.length, "s"), 0,
                                shortest_telling_gap(), evidence(found));
}

Frames PausedFlows::evidence(const Silence& found) const {
  auto frames = pauses_;
  frames.push_back(cite(*found.before, "the last before the gap"));
  frames.push_back(cite(*found.after, "the first after the gap"));
  return frames;
}

bool stops_at_all(SwitchFixture& test, const PauseKind& kind) {
  const auto lossless = test.settings.dscp.lossless;
  const CounterRise counter(test, "host2", kind.received_counter);
  PausedFlows flows(test, {lossless});
  if (kind.link_wide) {
    flows.send_link_pause(longest_pause);
  } else {
    flows.send(Pause::of(lossless_mask(test), longest_pause));
  }
  flows.finish();
  if (flows.has_stopped(lossless)) return true;
  if (counter.read() > 0U) return false;
  throw Inconclusive(fmt::format(
      "the longest pause showed no effect, and no {} counter shows that it reached the switch",
      kind.received_counter));
}

void require_pauses_work(SwitchFixture& test) {
  if (!stops_at_all(test))
    throw Inconclusive("a plain pause of the lossless priority showed no effect");
}

}  // namespace wireproof
