#include <fmt/core.h>

#include "checkers/figures/limits.h"
#include "engine/core/timed_fault.h"
#include "engine/peers/portals/portals_traffic.h"
#include "harness/config/settings_reader.h"
#include "harness/run/runner.h"
#include "harness/spec/portals.h"
#include "suites/portals/portals_cases.h"

namespace wireproof {
namespace {

/// Portails4 waits up to this long before it tries again.
constexpr Duration longest_portals_back_off = 10s;
/// What routing protocols may add to a link's counters while the traffic starts.
constexpr std::uint64_t background_packets = 20;

struct FabricChoices {
  double load = 0;
  double loss = 0;
  Duration steady{};
  Duration flap_length{};
  Duration recovery_timeout{};
  std::uint8_t urgent_dscp = 0;
  NamedLimits limits;
};

/// One case's traffic between host1 and the far host, and its findings.
class FabricRun {
 public:
  FabricRun(CaseContext& case_context, const FabricChoices& given)
      : context(case_context), choices(given), loop(*context.rig.loop) {}

  CaseContext& context;
  const FabricChoices& choices;
  Loop& loop;
  std::optional<PortalsTraffic> traffic;

  PortalsLoad puts(double share) const {
    return {.from = &context.rig.testbed.port("host1"),
            .to = &context.rig.testbed.port("far-host"),
            .share = share};
  }

  void start(const std::vector<PortalsLoad>& loads) {
    traffic.emplace(context, loads);
    const auto flows = [&] {
      return std::ranges::all_of(traffic->tallies,
                                 [](auto& tally) { return tally.completed != 0; });
    };
    if (!loop.run_for(flows, choices.recovery_timeout))
      throw Inconclusive("no message arrived: check the cabling, routes and MTU of the testbed");
    loop.sleep(choices.steady / 4);
  }

  /// For each load, the percentage of its offered rate that completes in the steady time.
  std::vector<Estimate> measure_shares() {
    for (auto& tally : traffic->tallies) tally.latency = {};
    const auto before = traffic->tallies;
    const auto start = loop.now();
    const auto stalled = traffic->stalled();
    loop.sleep(choices.steady);
    const auto seconds = to_seconds(loop.now() - start);
    const auto working =
        std::max(seconds - 2 * to_seconds(traffic->stalled() - stalled), seconds / 100);
    std::vector<Estimate> shares;
    for (std::size_t i = 0; i < before.size(); ++i) {
      const auto done = 100 *
                        static_cast<double>(traffic->tallies[i].completed - before[i].completed) /
                        traffic->offered_rate(i);
      shares.push_back({done / seconds, done / seconds, done / working});
    }
    return shares;
  }

  /// A stall of the tester is in every latency that it overlaps.
  Estimate latency(std::size_t load, double quantile) const {
    const auto range = traffic->tallies[load].latency.quantile(quantile);
    return {to_seconds(range.high),
            to_seconds(std::max(range.low - traffic->stalled(), Duration())),
            to_seconds(range.high)};
  }

  void judge(const Requirement& rule, const std::string& name, const Estimate& figure,
             const char* unit, const std::string& limit) {
    findings_.push_back(judge_limit(rule, name, figure, unit, choices.limits, limit));
    context.result.measure(name, metric(figure, unit));
  }

  void judge(const Requirement& rule, const std::string& fault, const std::string& otherwise) {
    Finding finding{std::string(rule.id), fault.empty() ? Verdict::pass : Verdict::fail,
                    std::string(rule.text), fault.empty() ? otherwise : fault};
    for (const auto& frame : fault.empty() ? std::vector<EvidenceFrame>() : traffic->exhibits)
      finding.frames.push_back(context.evidence.add(frame));
    context.result.add(finding);
  }

  /// Ends the traffic.
  void stop() {
    const auto open = traffic->drain(choices.recovery_timeout + longest_portals_back_off);
    lost_by_tester_ += traffic->own_losses();
    if (fault_.empty())
      fault_ = open != 0 && traffic->fault.empty() ? fmt::format("{} puts never completed", open)
                                                   : traffic->fault;
    completed_ += traffic->tallies[0].completed;
    context.result.metrics["resent"] = metric(exactly(traffic->resent()), "packets");
  }

  void finish() {
    judge(portals::delivered_once, fault_, fmt::format("so it was with {} messages", completed_));
    for (auto& finding : findings_) {
      if (lost_by_tester_ != 0 && finding.verdict == Verdict::fail)
        finding.leave_undecided("the tester's ports lost frames");
      context.result.add(finding);
    }
    context.result.notes.emplace_back(
        "The traffic is Portals 4 over UDP (Portails4 format), between the tester's own peers.");
  }

 private:
  std::vector<Finding> findings_;
  std::string fault_;
  std::uint64_t completed_ = 0;
  std::uint64_t lost_by_tester_ = 0;
};

using TimedFaults = std::vector<TimedFault>;

void keep_order(FabricRun& run, const TimedFaults& /*faults*/) {
  auto load = run.puts(run.choices.load / 2);
  load.conversations = 4;
  run.start({load});
  run.loop.sleep(run.choices.steady);
  run.stop();
  const auto overtaken = run.traffic->overtaken;
  run.judge(portals::kept_in_order,
            overtaken != 0 ? fmt::format("{} packets were overtaken", overtaken) : "",
            "none was overtaken");
}

void outlast_loss(FabricRun& run, const TimedFaults& /*faults*/) {
  run.start({run.puts(run.choices.load / 2)});
  run.traffic->loss = run.choices.loss;
  run.loop.sleep(run.choices.steady);
  run.traffic->loss = 0;
  run.stop();
  if (run.traffic->resent() == 0)
    throw Inconclusive("no packet was lost: raise random-loss or steady-time");
}

void outlast_timed_faults(FabricRun& run, const TimedFaults& faults) {
  auto load = run.puts(run.choices.load / 2);
  load.conversations = 32;
  const auto before = faults.front().packets_across(run.context.rig);
  run.start({load});
  // One conversation's share of the messages, each of which is at least a packet.
  const auto least = background_packets + run.traffic->tallies[0].completed / load.conversations;
  const auto after = faults.front().packets_across(run.context.rig);
  const bool crosses = before && after && *after > *before + least;
  for (const auto& fault : faults) {
    run.context.progress(fault.label());
    fault.play(
        run.context.faults, [&](const Change&) { run.loop.sleep(run.choices.flap_length); }, [] {});
    run.loop.sleep(run.choices.steady / 2);
  }
  run.stop();
  if (!crosses && run.traffic->resent() == 0 && run.traffic->fault.empty())
    throw Inconclusive("no message was seen to cross what " + faults.front().label() + " hit");
  run.judge(portals::recovers_in_time, "recovery", run.latency(0, 1), "s", "max-portals-recovery");
}

void send_small_messages(FabricRun& run, const TimedFaults& /*faults*/) {
  // The receiver sends about as much as the sender, so each direction is loaded.
  auto load = run.puts(run.choices.load / 2);
  load.size = 8;
  run.start({load});
  const auto share = run.measure_shares().front();
  run.stop();
  run.context.result.metrics["message-rate"] = {share.value / 100 * run.traffic->offered_rate(0),
                                                "messages/s"};
  run.judge(portals::message_rate, "share-of-offered", share, "%", "min-message-share");
}

void pass_large_messages(FabricRun& run, const TimedFaults& /*faults*/) {
  auto small = run.puts(0.002);
  small.size = 8;
  small.conversations = 4;
  small.dscp = run.choices.urgent_dscp;
  std::vector loads{small, run.puts(run.choices.load)};
  const auto& ports = run.context.rig.testbed.ports;
  if (std::ranges::count(ports, "host3", &PortConfig::name) != 0)
    loads.emplace_back(loads.back()).from = &run.context.rig.testbed.port("host3");
  run.start(loads);
  const auto bulk = run.measure_shares()[1];
  const auto latency = run.latency(0, 0.99);
  run.stop();
  if (bulk.high > 95)
    throw Unsupported(
        "the large messages filled no queue: it needs a port host3, or a link slower than host1");
  run.judge(portals::small_pass_large, "small-latency", latency, "s", "max-small-latency");
}

void mix_with_ip(FabricRun& run, const TimedFaults& /*faults*/) {
  auto ip = run.puts(0.3 * run.choices.load);
  ip.conversations = 0;
  ip.size = 1024;
  const std::vector both{run.puts(0.7 * run.choices.load), ip};
  std::vector<Estimate> alone;
  for (const auto& load : both) {
    run.start({load});
    alone.push_back(run.measure_shares().front());
    run.stop();
  }
  run.start(both);
  const auto mixed = run.measure_shares();
  run.stop();
  for (std::size_t i = 0; i < both.size(); ++i) {
    const Estimate kept{100 * mixed[i].value / alone[i].value,
                        100 * mixed[i].low / std::clamp(100.0, alone[i].low, alone[i].high),
                        100 * mixed[i].high / alone[i].low};
    run.judge(portals::fair_mix, i == 0 ? "portals-kept" : "ip-kept", kept, "%", "min-mix-share");
  }
}

struct FabricCase {
  const char* name;
  const char* title;
  const Requirement* rule;  ///< beside delivered_once
  void (*script)(FabricRun&, const TimedFaults&);
  TimedFaults (*faults)(const Testbed&) = [](const Testbed&) { return TimedFaults(); };
};

const auto portals_fabric = std::to_array<FabricCase>({
    {"order", "Each conversation keeps its order", &portals::kept_in_order, keep_order},
    {"loss", "Across random loss, each message takes effect once", nullptr, outlast_loss},
    {"flaps", "Across an uplink's flaps, each message takes effect once",
     &portals::recovers_in_time, outlast_timed_faults,
     [](const Testbed& testbed) { return TimedFaults(2, {&testbed.link("uplink")}); }},
    {"restart", "Across a spine's restart, each message takes effect once",
     &portals::recovers_in_time, outlast_timed_faults,
     [](const Testbed& testbed) { return TimedFaults{{.device = &testbed.device("spine")}}; }},
    {"message-rate", "Small messages reach the rate that is offered", &portals::message_rate,
     send_small_messages},
    {"classes", "Small messages do not wait behind large ones of another class",
     &portals::small_pass_large, pass_large_messages},
    {"mix", "Portals and IP traffic, 70 to 30, against each alone", &portals::fair_mix,
     mix_with_ip},
});

FabricChoices read_fabric_choices(const SettingsReader& given) {
  FabricChoices choices{
      given["portals-load"].as(parse_share),     given["random-loss"].as(parse_share),
      given.time("steady-time", 100ms, 1h),      given.time("flap-length", 1ms, 1h),
      given.time("recovery-timeout", 1ms, 720h), given.dscp("control-dscp")};
  if (choices.load < 0.001) given["portals-load"].refuse("must be at least 0.1%");
  given.add_shares(choices.limits, {"min-message-share", "min-mix-share"});
  given.add_times(choices.limits, {"max-portals-recovery", "max-small-latency"});
  return choices;
}

}  // namespace

Settings portals_fabric_settings() {
  return Settings::from_options(
      {"portals-load=90%", "random-loss=1%", "steady-time=1s", "flap-length=500ms",
       "recovery-timeout=30s", "control-dscp=48",
       "max-portals-recovery=", "min-message-share=", "max-small-latency=", "min-mix-share="});
}

std::vector<Case> portals_fabric_cases(const Settings& overrides) {
  const auto settings = portals_fabric_settings().overridden_by(overrides);
  const auto choices = read_fabric_choices(SettingsReader(settings));
  std::vector<Case> cases;
  for (const auto& test : portals_fabric) {
    const auto id = std::string("portals/fabric/") + test.name;
    auto& made = cases.emplace_back(
        Case{id, test.title, id, {std::string(portals::delivered_once.id)}, settings.texts()});
    if (test.rule != nullptr) made.requirements.emplace_back(test.rule->id);
    made.rehearse = [&test](CaseContext& context) {
      rehearse_faults(context, "sends Portals messages between the tester's ports",
                      test.faults(context.rig.testbed));
    };
    made.run = [&test, choices](CaseContext& context) {
      const auto faults = test.faults(context.rig.testbed);
      for (const auto& fault : faults) fault.require(context.faults);
      context.result.devices = context.rig.testbed.device_names();
      repeat_while_inconclusive(context, 3, [&] {
        FabricRun run(context, choices);
        test.script(run, faults);
        run.finish();
      });
    };
  }
  return cases;
}

}  // namespace wireproof
