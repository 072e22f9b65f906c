#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "engine/probes/counter_rise.h"
#include "engine/probes/paused_flows.h"
#include "harness/spec/switch_ports.h"
#include "suites/switch/switch_cases.h"

namespace wireproof {
namespace {

constexpr std::size_t counted_pauses = 20;
/// A pause that is only to be counted is this short, so that no watchdog takes them for a storm.
constexpr std::uint16_t brief_quanta = 256;
/// This locally administered address belongs to no port.
constexpr Mac other_station{{0x02, 0x77, 0x70, 0x00, 0x00, 0x01}};

/// One of the ways in which a peer may write a pause for the lossless priority.
struct PauseForm {
  const char* name = "";
  std::optional<Mac> source;   ///< By default it is the port's own.
  unsigned other_bits = 0;     ///< These enable bits are set too.
  bool pauses_others = false;  ///< Those have the same time, and otherwise a time of 0.

  Pause pause(const SwitchFixture& test, std::uint16_t quanta) const {
    auto made = Pause::of(lossless_mask(test) | (pauses_others ? other_bits : 0), quanta);
    made.enabled |= static_cast<std::uint8_t>(other_bits);
    return made;
  }
  Buffer frame(const SwitchFixture& test, std::uint16_t quanta) const {
    return encode_pause(source.value_or(mac_of(test, "host2")), pause(test, quanta));
  }
};

constexpr PauseForm plain_form{.name = "the lossless priority's bit alone"};
constexpr PauseForm foreign_form{.name = "another station's source address",
                                 .source = other_station};
constexpr PauseForm zero_form{.name = "an all-zero source address", .source = Mac()};
constexpr std::array forms_with_more_bits{
    PauseForm{.name = "every enable bit", .other_bits = every_priority, .pauses_others = true},
    PauseForm{.name = "every enable bit, and a time of 0 for the others",
              .other_bits = every_priority}};

/// A tester port may keep back frames whose source is not its own, so a pause that has no effect
/// shows nothing until one with another source has had an effect.
void leave_sources_undecided(SwitchFixture& test, const Requirement& rule) {
  test.findings.not_provoked(rule,
                             "a pause with another station's source address had no effect, and the "
                             "tester's port may not send such frames");
}

/// Returns whether the lossless class stopped. If `may_be_unsent`, it judges nothing unless it did.
bool expect_form_obeyed(SwitchFixture& test, const PauseForm& form, bool may_be_unsent = false) {
  const auto lossless = test.settings.dscp.lossless;
  PausedFlows flows(test, {lossless});
  flows.send(form.frame(test, longest_pause));
  flows.finish();
  const bool has_stopped = flows.has_stopped(lossless);
  if (!has_stopped && may_be_unsent) return false;
  flows.expect_gap(switch_ports::obeys_any_form, lossless,
                   fmt::format("the gap for a pause with {}", form.name),
                   longest_pause_time(test, "host2"));
  return has_stopped;
}

void every_form_is_obeyed(SwitchFixture& test) {
  require_pauses_work(test);
  for (const auto& form : forms_with_more_bits) expect_form_obeyed(test, form);
  if (expect_form_obeyed(test, foreign_form, true)) {
    expect_form_obeyed(test, zero_form);
  } else {
    leave_sources_undecided(test, switch_ports::obeys_any_form);
  }
}

/// A switch counts either each frame, or each priority that a frame names.
CountComparison count_received(SwitchFixture& test, const PauseForm& form) {
  const std::size_t bits = std::popcount(form.pause(test, brief_quanta).enabled);
  return compare_counter(test, "host2", priority_pauses.received_counter, [&] {
    for (std::size_t sent = 0; sent < counted_pauses; ++sent) {
      test.ports.send_pause(test.port("host2"), form.frame(test, brief_quanta));
      test.loop.sleep(1ms);
    }
    return CountRange{.least = counted_pauses, .most = counted_pauses * bits};
  });
}

bool judge_received(SwitchFixture& test, const CountComparison& count, const PauseForm& form) {
  return count.judge(test, switch_ports::counts_pauses,
                     fmt::format("{} pauses with {}", counted_pauses, form.name));
}

/// Returns whether a pause of this form stops the lossless class, which proves that it arrives.
bool has_effect(SwitchFixture& test, const PauseForm& form) {
  PausedFlows flows(test, {test.settings.dscp.lossless});
  flows.send(form.frame(test, longest_pause));
  flows.finish();
  return flows.has_stopped(test.settings.dscp.lossless);
}

void received_pauses_are_counted(SwitchFixture& test) {
  const auto plain = count_received(test, plain_form);
  if (plain.rise == 0 && !has_effect(test, plain_form)) {
    throw Inconclusive(
        "the switch neither counted nor obeyed a pause, so the tester's port may not send them");
  }
  if (!judge_received(test, plain, plain_form)) return;
  for (const auto& form : forms_with_more_bits)
    judge_received(test, count_received(test, form), form);
  const auto foreign = count_received(test, foreign_form);
  if (foreign.rise == 0 && !has_effect(test, foreign_form)) {
    leave_sources_undecided(test, switch_ports::counts_pauses);
    return;
  }
  judge_received(test, foreign, foreign_form);
  judge_received(test, count_received(test, zero_form), zero_form);
}

/// Some switches leave out the frames that end a pause, which have a time of 0.
void sent_pauses_are_counted(SwitchFixture& test) {
  const auto& port = test.port("host1");
  const auto priority = test.settings.dscp.priority;
  const auto count = compare_counter(test, "host1", priority_pauses.sent_counter, [&] {
    const auto start = test.loop.now();
    const auto stops_before = test.ports.stops(port, priority);
    provoke_pause(test);
    test.ports.listen(test.settings.quiet_time);
    CountRange due{.least = test.ports.stops(port, priority) - stops_before};
    for (const auto* frame : test.ports.pauses(port, start))
      due.most += std::popcount(decode_pause(frame->frame).value().pause.enabled);
    return due;
  });
  count.judge(test, switch_ports::counts_pauses, "the pauses that reached host1");
}

// IEEE 802.1Qbb: a port that has PFC on for any priority does not use the PAUSE of 802.3x.
void link_pause_does_nothing(SwitchFixture& test) {
  require_pauses_work(test);
  const auto& dscp = test.settings.dscp;
  PausedFlows flows(test, {dscp.lossless, dscp.lossy});
  flows.send_link_pause(longest_pause);
  flows.finish();
  for (const auto one : {dscp.lossless, dscp.lossy}) {
    flows.expect_no_gap(switch_ports::ignores_link_pause, one,
                        fmt::format("the gap in DSCP {} after an 802.3x PAUSE", one));
  }
}

}  // namespace

Recipes pfc_frame_cases() {
  using namespace switch_ports;
  return SwitchSuite::of({
      {.id = "switch/pfc/pause-forms",
       .title = "A pause is obeyed with any source address, and beside other enable bits",
       .requirements = {obeys_any_form},
       .script = every_form_is_obeyed,
       .needs = {.ports = {"host2", "host3"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/ignores-link-pause",
       .title = "A port with PFC ignores an 802.3x PAUSE",
       .requirements = {ignores_link_pause},
       .script = link_pause_does_nothing,
       .needs = {.ports = {"host2", "host3"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/rx-counter",
       .title = "The switch counts the pauses that it gets, in every form",
       .requirements = {counts_pauses},
       .script = received_pauses_are_counted,
       .needs = {.ports = {"host2", "host3"}, .features = {"classes", "pfc"}}},
      {.id = "switch/pfc/tx-counter",
       .title = "The switch counts the pauses that it sends",
       .requirements = {counts_pauses},
       .script = sent_pauses_are_counted,
       .needs = {.ports = {"host2", "host3"}, .features = {"congestion", "classes", "pfc"}}},
  });
}

}  // namespace wireproof
