#include <fmt/format.h>

#include <algorithm>

#include "engine/probes/congestion.h"
#include "engine/probes/counter_rise.h"
#include "engine/probes/switch_fixture.h"
#include "harness/spec/switching.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr double packets_per_pause = 512;
constexpr double highest_probe_rate = 200'000;
constexpr std::size_t probe_payload = 16;
/// This many packets of each class arrive before a pause is sent.
constexpr std::size_t leading_packets = 16;

Duration longest_pause_time(const SwitchFixture& test) {
  return pause_time(longest_pause, test.speed("host2"));
}

/// Returns the seconds that a switch may take to obey a pause.
double reaction_time(const SwitchFixture& test) {
  return to_seconds(pause_time(quanta_to_react, test.speed("host2")));
}

/// Only a gap that rivals a pause can be told from the path's own jitter. Returns it in seconds.
double shortest_telling_gap(const SwitchFixture& test) {
  return to_seconds(longest_pause_time(test)) / 4;
}

/// Small, close packets to host2 in some classes. Their gaps show how its queues are paused.
class PausedFlows {
 public:
  PausedFlows(SwitchFixture& test, const std::vector<std::uint8_t>& classes) : test_(test) {
    for (const auto dscp : classes) {
      auto plan = test.flow("host1", "host2", dscp);
      plan.packet.payload_size = probe_payload;
      plan.packets_per_second =
          std::min(packets_per_pause / to_seconds(longest_pause_time(test)), highest_probe_rate);
      flows_[dscp] = &test.ports.start(plan);
    }
    for (const auto& entry : flows_) {
      const auto& flow = *entry.second;
      test.await(flow, [&] { return flow.arrived.size() >= leading_packets; });
    }
    budget_before_ = test.attempt.watch.budget();
  }

  /// Sends a pause from host2, and returns when.
  Time send(const Pause& pause) {
    const auto& port = test_.port("host2");
    const auto time = test_.ports.send_pause(port, pause);
    const auto frame = encode_pause(test_.attempt.rig.port(port).mac(), pause);
    pauses_.push_back({.interface = port.name,
                       .time = time,
                       .bytes = frame,
                       .length = frame.size(),
                       .comment = "the pause"});
    return time;
  }

  /// Lets the longest pause run out, and ends the flows.
  void finish() {
    test_.loop.sleep(2 * longest_pause_time(test_));
    for (const auto& entry : flows_) entry.second->stop();
    for (const auto& entry : flows_) test_.drain(*entry.second);
    error_ = test_.timing_error("host1", "host2", budget_before_);
  }

  const ProbeFlow& flow(std::uint8_t dscp) const { return *flows_.at(dscp); }

  /// Returns the longest gap in a class after the first pause.
  Silence gap(std::uint8_t dscp) const {
    if (const auto found = longest_silence(flow(dscp), pauses_.front().time, error_)) return *found;
    throw Inconclusive(
        fmt::format("DSCP {} did not reach host2 both before and after the pause", dscp));
  }

  void expect_gap(const Requirement& rule, std::uint8_t dscp, const std::string& what,
                  Duration length) const {
    const auto found = gap(dscp);
    const auto wanted = to_seconds(length);
    const auto margin = reaction_time(test_);
    test_.findings.hold_to_window(rule, what, timed_figure(found.length, "s"), wanted - margin,
                                  wanted + margin, evidence(found));
  }

  void expect_no_gap(const Requirement& rule, std::uint8_t dscp, const std::string& what) const {
    const auto found = gap(dscp);
    test_.findings.hold_to_window(rule, what, timed_figure(found.length, "s"), 0,
                                  shortest_telling_gap(test_), evidence(found));
  }

  Frames evidence(const Silence& found) const {
    auto frames = pauses_;
    frames.push_back(cite(*found.before, "the last before the gap"));
    frames.push_back(cite(*found.after, "the first after the gap"));
    return frames;
  }

 private:
  SwitchFixture& test_;
  std::map<std::uint8_t, ProbeFlow*> flows_;
  Frames pauses_;
  TesterBudget budget_before_;
  Duration error_{};
};

/// Returns whether the switch stops for a pause. Some NICs do not send the pause frames that
/// software gives them, so it returns false only if the switch counted the frame.
bool stops_at_all(SwitchFixture& test) {
  const CounterRise counter(test, "host2", "rx-pauses");
  PausedFlows flows(test, {test.settings.dscp.lossless});
  flows.send(Pause::of(lossless_mask(test), longest_pause));
  flows.finish();
  const auto gap = flows.gap(test.settings.dscp.lossless).length;
  if (gap.low > shortest_telling_gap(test)) return true;
  if (gap.high > shortest_telling_gap(test)) {
    throw Inconclusive(fmt::format("the tester cannot time a pause of {}: it saw a gap of {}",
                                   format_duration(longest_pause_time(test)),
                                   estimate_text(gap, "s")));
  }
  if (counter.read() > 0U) return false;
  throw Inconclusive(
      "the longest pause showed no effect, and no rx-pauses counter shows that it reached the "
      "switch");
}

void require_pauses_work(SwitchFixture& test) {
  if (!stops_at_all(test))
    throw Inconclusive("a plain pause of the lossless priority showed no effect");
}

// IEEE 802.1Qbb: a priority stops for its quanta of 512 bit times, and the others go on.
void pause_stops_one_priority(SwitchFixture& test) {
  const auto& rule = switching::obeys_pause;
  const auto& dscp = test.settings.dscp;
  const bool stops = stops_at_all(test);
  for (const auto quanta : {longest_pause, std::uint16_t{longest_pause / 2}}) {
    PausedFlows flows(test, {dscp.lossless, dscp.lossy});
    flows.send(Pause::of(lossless_mask(test), quanta));
    flows.finish();
    flows.expect_gap(rule, dscp.lossless, fmt::format("the gap for {} quanta", quanta),
                     pause_time(quanta, test.speed("host2")));
    if (!stops && test.has_failed()) return;
    flows.expect_no_gap(rule, dscp.lossy, "the gap in another class");
    const auto gap = flows.gap(dscp.lossless);
    const auto reaction = timed_figure(gap.start, "s");
    test.findings.hold_to_window(rule, "the time to stop", reaction, 0, reaction_time(test),
                                 flows.evidence(gap));
    if (quanta != longest_pause) continue;
    test.findings.measure("pause-time", timed_figure(gap.length, "s"));
    test.findings.measure("pause-reaction", reaction);
  }
  if (!stops) throw Inconclusive("the switch counted a first pause, and did not stop for it");
}

// IEEE 802.1Qbb: a pause sets the timer of each priority that it names, whatever the timer held.
void new_pause_replaces_the_old(SwitchFixture& test) {
  require_pauses_work(test);
  const auto lossless = test.settings.dscp.lossless;
  const auto longest = longest_pause_time(test);
  for (const auto quanta : {std::uint16_t{0}, std::uint16_t{longest_pause / 4}}) {
    PausedFlows flows(test, {lossless});
    const auto first = flows.send(Pause::of(lossless_mask(test), longest_pause));
    test.loop.sleep_until(first + longest / 4);
    const auto second = flows.send(Pause::of(lossless_mask(test), quanta));
    flows.finish();
    if (second - first > longest / 2)
      throw Inconclusive("the tester sent its second pause too late");
    flows.expect_gap(switching::pause_timer, lossless,
                     fmt::format("the gap when {} quanta follow the longest pause", quanta),
                     second - first + pause_time(quanta, test.speed("host2")));
  }
  PausedFlows flows(test, {lossless});
  auto unnamed = Pause::of(lossless_mask(test), longest_pause);
  unnamed.enabled = 0;
  flows.send(unnamed);
  flows.finish();
  flows.expect_no_gap(switching::pause_timer, lossless, "the gap for a time without its bit");
}

void lossy_pause_does_nothing(SwitchFixture& test) {
  require_pauses_work(test);
  const auto& dscp = test.settings.dscp;
  std::vector classes{dscp.lossy, dscp.control, dscp.lossless};
  if (dscp.no_trim != dscp.lossy) classes.insert(classes.begin(), dscp.no_trim);
  PausedFlows flows(test, classes);
  flows.send(Pause::of(every_priority & ~lossless_mask(test), longest_pause));
  flows.finish();
  for (const auto one : classes) {
    flows.expect_no_gap(
        switching::pause_scope, one,
        fmt::format("the gap in DSCP {} when the lossy priorities are paused", one));
    test.expect_no_loss(switching::pause_scope, flows.flow(one), fmt::format("DSCP {}", one));
  }
}

void pause_stays_on_its_link(SwitchFixture& test) {
  // These prove that host1 would see a pause, and that those from host2 reach the switch.
  provoke_pause(test);
  require_pauses_work(test);
  test.ports.listen(test.settings.quiet_time);
  const auto read_before = test.ports.pauses(test.port("host1"), Time::min()).size();
  for (const auto mask : {lossless_mask(test), every_priority})
    test.ports.send_pause(test.port("host2"), Pause::of(mask, longest_pause / 16));
  test.ports.listen(test.settings.quiet_time);
  const auto all = test.ports.pauses(test.port("host1"), Time::min());
  const auto relayed = all.size() - read_before;
  test.findings.check(switching::pause_scope, relayed == 0, "no pause frame on an idle port",
                      fmt::format("{} pause frames reached host1 when host2 sent two", relayed),
                      relayed == 0 ? Frames() : Frames{cite(*all[read_before])},
                      relayed == 0 ? Basis::exchange : Basis::certain);
}

}  // namespace

Recipes pfc_pause_cases() {
  using namespace switching;
  return SwitchSuite::of({
      {.id = "switch/pfc/pause-time",
       .title = "A pause stops its priority in time, and for its time",
       .requirements = {obeys_pause},
       .script = pause_stops_one_priority,
       .needs = {.ports = {"host2"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/pause-timer",
       .title = "A new pause replaces the running one",
       .requirements = {pause_timer},
       .script = new_pause_replaces_the_old,
       .needs = {.ports = {"host2"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/lossy-priorities",
       .title = "A pause for a priority without PFC does nothing",
       .requirements = {pause_scope},
       .script = lossy_pause_does_nothing,
       .needs = {.ports = {"host2"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/not-relayed",
       .title = "A pause frame goes no further than its link",
       .requirements = {pause_scope},
       .script = pause_stays_on_its_link,
       .needs = {.ports = {"host2", "host3"}, .features = {"bottleneck", "classes", "pfc"}}},
  });
}

}  // namespace wireproof
