#include <fmt/format.h>

#include "engine/probes/congestion.h"
#include "engine/probes/switch_cases.h"
#include "harness/spec/switching.h"

namespace wireproof {
namespace {

constexpr double packets_per_pause = 512;
constexpr double highest_probe_rate = 200'000;

/// Small, close packets to host2, whose gaps show how its queues are paused.
class PauseWatch {
 public:
  PauseWatch(SwitchTrial& t, const std::vector<std::uint8_t>& classes)
      : t_(t),
        longest(pause_time(longest_pause, t.speed("host2"))),
        allowance(to_seconds(pause_time(quanta_to_react, t.speed("host2")))) {
    for (const auto dscp : classes) {
      auto plan = t.flow("host1", "host2", dscp);
      plan.packet.payload_size = 16;
      plan.packets_per_second =
          std::min(packets_per_pause / to_seconds(longest), highest_probe_rate);
      flows.push_back(&t.bench.start(plan));
    }
    for (const auto* flow : flows) t.await(*flow, [&] { return flow->arrived.size() >= 16; });
  }

  Time send(const Pause& pause) {
    const auto time = t_.bench.send_pause(t_.port("host2"), pause);
    const auto frame = encode_pause(t_.context.rig.port(t_.port("host2")).mac(), pause);
    sent_.push_back({t_.port("host2").name, time, frame, frame.size(), "the pause"});
    return time;
  }

  /// Lets the longest pause run out, and ends the flows.
  void finish() {
    t_.loop.sleep(2 * longest);
    for (auto* flow : flows) flow->stop();
    for (auto* flow : flows) t_.drain(*flow);
  }

  Silence silence(std::size_t flow) const {
    const auto found =
        longest_silence(*flows[flow], sent_.front().time, t_.timing_error("host1", "host2"));
    if (!found)
      throw Inconclusive(fmt::format("DSCP {} did not reach host2 both before and after the pause",
                                     flows[flow]->plan.packet.ip.dscp));
    return *found;
  }

  void expect(const Requirement& rule, std::size_t flow, const std::string& what,
              Duration length) const {
    const auto found = silence(flow);
    const auto wanted = to_seconds(length);
    // With no pause due, only a gap that rivals one can be told from the path's own jitter.
    const auto margin = length == 0s ? to_seconds(longest) / 4 : allowance;
    t_.hold_to_window(rule, what, found.length, wanted - margin, wanted + margin, evidence(found));
  }

  Frames evidence(const Silence& found) const {
    auto frames = sent_;
    frames.insert(frames.end(), {cite(*found.before, "the last before the gap"),
                                 cite(*found.after, "the first after the gap")});
    return frames;
  }

 private:
  SwitchTrial& t_;
  Frames sent_;

 public:
  const Duration longest;
  const double allowance;  ///< seconds
  std::vector<BenchFlow*> flows;
};

unsigned lossless_bit(const SwitchTrial& t) { return 1U << t.settings.dscp.priority; }

/// Some NICs do not send the pause frames that software gives them. Returns whether the switch
/// stops for one; if it does not, it is known to have got it.
bool stops_at_all(SwitchTrial& t) {
  const CounterRise counter(t, "host2", "rx-pauses");
  PauseWatch watch(t, {t.settings.dscp.lossless});
  watch.send(Pause::of(lossless_bit(t), longest_pause));
  watch.finish();
  if (watch.silence(0).length.low > to_seconds(watch.longest) / 4) return true;
  if (counter.read() > 0U) return false;
  throw Inconclusive(
      "the longest pause showed no effect, and no rx-pauses counter shows that it reached the "
      "switch");
}

void require_pauses_work(SwitchTrial& t) {
  if (!stops_at_all(t))
    throw Inconclusive("a plain pause of the lossless priority showed no effect");
}

void pause_stops_one_priority(SwitchTrial& t) {
  const bool stops = stops_at_all(t);
  for (const auto quanta : {longest_pause, std::uint16_t{longest_pause / 2}}) {
    PauseWatch watch(t, {t.settings.dscp.lossless, t.settings.dscp.lossy});
    watch.send(Pause::of(lossless_bit(t), quanta));
    watch.finish();
    const auto silence = watch.silence(0);
    watch.expect(switching::obeys_pause, 0, fmt::format("the gap for {} quanta", quanta),
                 pause_time(quanta, t.speed("host2")));
    watch.expect(switching::obeys_pause, 1, "the gap in another class", 0s);
    if (!stops) return;
    t.hold_to_window(switching::obeys_pause, "the time to stop", silence.start, 0, watch.allowance,
                     watch.evidence(silence));
    if (quanta != longest_pause) continue;
    t.measure("pause-time", silence.length, "s");
    t.measure("pause-reaction", silence.start, "s");
  }
}

void new_pause_replaces_the_old(SwitchTrial& t) {
  require_pauses_work(t);
  for (const auto quanta : {std::uint16_t{0}, std::uint16_t{longest_pause / 4}}) {
    PauseWatch watch(t, {t.settings.dscp.lossless});
    const auto first = watch.send(Pause::of(lossless_bit(t), longest_pause));
    t.loop.sleep_until(first + watch.longest / 4);
    const auto second = watch.send(Pause::of(lossless_bit(t), quanta));
    watch.finish();
    if (second - first > watch.longest / 2)
      throw Inconclusive("the tester sent its second pause too late");
    watch.expect(switching::pause_timer, 0,
                 fmt::format("the gap when {} quanta follow the longest pause", quanta),
                 second - first + pause_time(quanta, t.speed("host2")));
  }
  PauseWatch watch(t, {t.settings.dscp.lossless});
  auto unnamed = Pause::of(lossless_bit(t), longest_pause);
  unnamed.enabled = 0;
  watch.send(unnamed);
  watch.finish();
  watch.expect(switching::pause_timer, 0, "the gap for a time without its bit", 0s);
}

void lossy_pause_does_nothing(SwitchTrial& t) {
  require_pauses_work(t);
  const auto& dscp = t.settings.dscp;
  const std::vector classes{dscp.no_trim, dscp.lossy, dscp.control, dscp.lossless};
  PauseWatch watch(t, classes);
  watch.send(Pause::of(0xff & ~lossless_bit(t), longest_pause));
  watch.finish();
  for (std::size_t i = 0; i < classes.size(); ++i) {
    watch.expect(switching::pause_scope, i,
                 fmt::format("the gap in DSCP {} when the lossy priorities are paused", classes[i]),
                 0s);
    t.require_no_loss(switching::pause_scope, *watch.flows[i], fmt::format("DSCP {}", classes[i]));
  }
}

void pause_stays_on_its_link(SwitchTrial& t) {
  provoke_pause(t);
  require_pauses_work(t);
  t.loop.sleep(t.settings.quiet_time);
  const auto start = t.loop.now();
  for (const auto mask : {lossless_bit(t), 0xffU})
    t.bench.send_pause(t.port("host2"), Pause::of(mask, 0x1234));
  t.loop.sleep(t.settings.quiet_time);
  const auto relayed = t.bench.pauses(t.port("host1"), start);
  t.require(switching::pause_scope, relayed.empty(), "no pause frame on an idle port",
            fmt::format("{} pause frames reached host1 when host2 sent two", relayed.size()),
            relayed.empty() ? Frames() : Frames{cite(*relayed.front())});
}

}  // namespace

SwitchCases pause_cases() {
  using namespace switching;
  return {{"switch/pfc/pause-time",
           "A pause stops its priority in time, and for its time",
           {obeys_pause},
           {"host2"},
           {"classes", "pfc"},
           pause_stops_one_priority},
          {"switch/pfc/pause-timer",
           "A new pause replaces the running one",
           {pause_timer},
           {"host2"},
           {"classes", "pfc"},
           new_pause_replaces_the_old},
          {"switch/pfc/lossy-priorities",
           "A pause for a priority without PFC does nothing",
           {pause_scope},
           {"host2"},
           {"classes", "pfc"},
           lossy_pause_does_nothing},
          {"switch/pfc/not-relayed",
           "A pause frame goes no further than its link",
           {pause_scope},
           {"host2", "host3"},
           {"bottleneck", "classes", "pfc"},
           pause_stays_on_its_link}};
}

}  // namespace wireproof
