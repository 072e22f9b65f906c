#include "engine/wire/portals/script_run.h"

#include "checkers/portals/log_checker.h"
#include "engine/wire/portals/portals_wire.h"

namespace wireproof {
namespace {

constexpr Duration report_period = 2ms;

const DeviceConfig& portals_device(const Testbed& testbed, const char* role) {
  const auto& device = testbed.device(role);
  if (!device.portals) throw Unsupported("the device " + device.name + " has no 'portals' entry");
  return device;
}

class ScriptRun {
 public:
  ScriptRun(CaseContext& context, const ScriptSettings& settings, PortalsCast cast)
      : settings_(settings),
        loop_(*context.rig.loop),
        judges_wire_(cast != PortalsCast::two_hosts) {
    std::vector<const DeviceConfig*> devices;
    const auto add = [&](PtlSide side, const char* role) {
      devices.push_back(&portals_device(context.rig.testbed, role));
      hosts_[side] = context.rig.portals_hosts.at(devices.back()->name).get();
      outcome_.result.devices.push_back(devices.back()->name);
    };
    if (cast != PortalsCast::tester_as_initiator) add(PtlSide::initiator, "initiator");
    if (cast != PortalsCast::tester_as_target) add(PtlSide::target, "target");
    if (!judges_wire_ && port_facing(*devices[0], context.rig.testbed) == nullptr) return;
    wire_.emplace(context, devices);
    running_ = loop_.attend(*wire_);
    for (const auto side : {PtlSide::initiator, PtlSide::target}) hosts_.emplace(side, &*wire_);
  }

  ScriptRun(const ScriptRun&) = delete;
  ScriptRun& operator=(const ScriptRun&) = delete;
  ~ScriptRun() {
    for (const auto& entry : hosts_) entry.second->close();
  }

  ScriptOutcome run(const PtlLines& script) {
    if (!wire_ && std::ranges::count(script, PtlVerb::impair, &PtlLine::verb) != 0) {
      throw Unsupported("it impairs the wire, so a tester port must be 'cabled-to' each host");
    }
    PtlLines together;
    for (const auto& line : script) {
      if (!line.is_call() || line.verb == PtlVerb::connect) continue;
      if (!together.empty() && together.back().side != line.side) call(std::exchange(together, {}));
      note(line);
      if (checker_.has_stopped()) {
        outcome_.log.pop_back();
        break;
      }
      together.push_back(line);
      if (line.more != 0 && line.verb != PtlVerb::open && &line != &script.back()) continue;
      call(std::exchange(together, {}));
      line.verb == PtlVerb::open ? introduce() : settle();
    }
    return conclude();
  }

 private:
  void note(const PtlLine& line) {
    outcome_.log.push_back(line);
    checker_.add(line);
  }

  void take(const PtlLines& reports) {
    for (const auto& report : reports) {
      if (report.is_call()) throw TesterError("an agent reported a call: " + report.text());
      const bool is_total = report.verb == PtlVerb::counter || report.verb == PtlVerb::status;
      std::erase_if(reports_, [&](const PtlLine& old) {
        return is_total && old.verb == report.verb && old.side == report.side;
      });
      reports_.push_back(report);
    }
  }

  void call(const PtlLines& calls) {
    if (calls.front().side != PtlSide::wire)
      return take(hosts_.at(calls.front().side)->perform(calls));
    for (const auto& line : calls)
      line.verb == PtlVerb::impair ? void(wire_->impairment = line) : loop_.sleep(1ms * line.value);
  }

  /// Once both are open, each is told the other's address.
  void introduce() {
    std::erase_if(reports_, [](const PtlLine& report) { return report.verb != PtlVerb::id; });
    if (reports_.size() < 2) return;
    for (auto id : std::exchange(reports_, {})) {
      note(id);
      id.verb = PtlVerb::connect;
      id.side = id.side == PtlSide::target ? PtlSide::initiator : PtlSide::target;
      hosts_.at(id.side)->perform(
          {{.side = id.side, .verb = id.verb, .nid = id.nid, .pid = id.pid}});
    }
  }

  void settle() {
    const auto is_complete = [&] {
      for (const auto& entry : hosts_) take(entry.second->perform({}));
      return checker_.is_complete(reports_);
    };
    // With the wire mended, a library that resends at all gets there.
    if (!loop_.ask_until(is_complete, settings_.reply_timeout, report_period) && wire_ &&
        wire_->hits != 0) {
      const auto impairment = std::exchange(wire_->impairment, {});
      loop_.ask_until(is_complete, settings_.recovery_timeout, 10 * report_period);
      wire_->impairment = impairment;
    }
    loop_.sleep(settings_.quiet_time);
    is_complete();
    for (const auto& report : std::exchange(reports_, {})) note(report);
    if (wire_ && wire_->hits != hits_noted_) {
      note({.side = PtlSide::wire,
            .verb = PtlVerb::impaired,
            .value = wire_->hits - std::exchange(hits_noted_, wire_->hits)});
    }
    note({.side = PtlSide::wire, .verb = PtlVerb::quiet});
  }

  ScriptOutcome conclude() {
    running_.reset();
    auto& result = outcome_.result;
    const auto lost = wire_ ? wire_->own_losses() : 0;
    for (auto finding : checker_.finish()) {
      if (lost != 0 && finding.verdict == Verdict::fail)
        finding.leave_undecided("the tester's ports lost frames");
      result.add(finding);
    }
    if (judges_wire_) outcome_.totals = wire_->checkers.finish(result, outcome_.evidence);
    return std::move(outcome_);
  }

  const ScriptSettings& settings_;
  Loop& loop_;
  bool judges_wire_;
  std::optional<PortalsWire> wire_;
  std::unique_ptr<RunningTasks> running_;
  std::map<PtlSide, PortalsHost*> hosts_;
  PortalsLogChecker checker_;
  PtlLines reports_;  ///< since the last wait
  std::uint64_t hits_noted_ = 0;
  ScriptOutcome outcome_;
};

}  // namespace

PtlLines portals_preamble() {
  return parse_portals_lines(
      "I open seed=7\n"
      "T open seed=7\n"
      "T table pt=5 more=1\n"
      "T table pt=4 more=1\n"
      "T append user=9999 pt=4 start=65528 length=8 options=OP_PUT\n"
      "I put user=9999 pt=4 length=8\n",
      "the preamble");
}

ScriptOutcome run_portals_script(CaseContext& context, const ScriptSettings& settings,
                                 PortalsCast cast, const PtlLines& script) {
  auto impaired = script;
  const auto greeting = std::ranges::find(impaired, PtlVerb::operation, &PtlLine::verb);
  if (settings.wire_loss != 0 && greeting != impaired.end()) {
    impaired.insert(greeting + 1,
                    {.side = PtlSide::wire, .verb = PtlVerb::impair, .loss = settings.wire_loss});
  }
  return ScriptRun(context, settings, cast).run(impaired);
}

}  // namespace wireproof
