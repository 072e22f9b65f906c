#include "engine/python/script_case.h"

#include "engine/dialogue/mrc/mrc_cases.h"
#include "engine/dialogue/roce/dialogue_cases.h"
#include "engine/python/interpreter.h"
#include "harness/run/runner.h"

namespace wireproof {

namespace {

/// As in a scenario file, a name that the testbed lacks is a mistake and no reason to skip.
template <class Find>
const auto& declared(const Testbed& testbed, Find find, const std::string& name) {
  try {
    return (testbed.*find)(name);
  } catch (const Unsupported& error) {
    throw InputError(error.what());
  }
}

}  // namespace

Case make_case(const Script& script, const Settings& overrides) {
  constexpr unsigned script_attempts = 3;
  read_dialogue_settings(overrides);
  Case made{script.id, script.title, script.id, script.requirements,
            dialogue_settings().overridden_by(overrides).texts()};
  made.run = [=](CaseContext& context) {
    repeat_while_inconclusive(context, script_attempts, [&] {
      ScriptCase test(context, overrides, script.requirements);
      test.run([&] { run_script(test, script.source, script.path); });
    });
  };
  if (!script.requirements.empty()) return made;
  made.rehearse = [path = script.path](CaseContext& context) {
    context.progress("runs " + path + ", which may apply any fault that the testbed allows");
  };
  return made;
}

ScriptCase::ScriptCase(CaseContext& given, const Settings& overrides,
                       std::vector<std::string> listed)
    : context(given),
      settings(read_dialogue_settings(overrides)),
      overrides_(overrides),
      listed_(std::move(listed)) {}

void ScriptCase::run(const std::function<void()>& script) {
  try {
    script();
  } catch (const Abandoned&) {
    // Its finding has been added.
  } catch (const Inconclusive& error) {
    context.result.conclude(Verdict::inconclusive, error.what());
  } catch (const Unsupported& error) {
    conclude();
    // A pass of its first half must not stand for the whole.
    if (context.result.verdict <= Verdict::warn) {
      context.result.findings.clear();
      context.result.verdict = Verdict::skip;
    }
    throw;
  } catch (const std::runtime_error&) {
    conclude();
    throw;
  }
  conclude();
}

void ScriptCase::conclude() {
  mrc_connections_.clear();
  if (roce_) roce_->conclude();
  if (mrc_) mrc_->conclude();
  attended_.clear();
  for (auto& [name, port] : ports_) {
    const auto doubt = port.shortfall();
    if (doubt.empty()) continue;
    for (auto& finding : findings_) finding.leave_undecided(doubt);
    context.result.conclude(Verdict::inconclusive, doubt);
  }
  for (auto& finding : findings_) context.result.add(std::move(finding));
}

void ScriptCase::claim(const std::vector<const PortConfig*>& ports) {
  for (const auto* port : ports) {
    if (!claimed_.insert(port).second)
      throw InputError("the port " + port->name + " cannot serve both a queue pair and t.port()");
  }
}

Dialogue& ScriptCase::roce() {
  if (!roce_) {
    claim(NicSite(context.rig, "nic").ports);
    roce_.emplace(context, settings, "nic", listed_).open();
  }
  return *roce_;
}

ToResponder& ScriptCase::connect_to_mrc_responder(const MrcOptions& options) {
  if (!mrc_) {
    claim(NicSite(context.rig, "mrc-nic").ports);
    mrc_.emplace(context, read_mrc_settings(overrides_), "mrc-nic", listed_).open();
  }
  return mrc_connections_.emplace_back(*mrc_, options);
}

void ScriptCase::attend_ports() {
  attended_.clear();
  for (auto& [name, port] : ports_) attended_.push_back(context.rig.loop->attend(port));
}

ScriptPort& ScriptCase::port(const std::string& name) {
  const auto& config = declared(context.rig.testbed, &Testbed::port, name);
  if (!ports_.contains(config.name)) {
    claim({&config});
    ports_.try_emplace(config.name, context, config, trail_);
    attend_ports();
    for (const auto& device : context.rig.testbed.devices) {
      auto& devices = context.result.devices;
      if (device.is_switch() && std::ranges::count(devices, device.name) == 0)
        devices.push_back(device.name);
    }
  }
  return ports_.at(config.name);
}

Buffer ScriptCase::bare_frame(ScriptPort& from, const IpAddress& destination) {
  for (auto& [name, port] : ports_) port.poll();
  attended_.clear();
  auto frame = from.bare_frame(destination);
  attend_ports();
  return frame;
}

const Requirement& ScriptCase::requirement(const std::string& id) {
  if (!is_site_requirement(id)) return Rule(id.c_str()).requirement;
  const auto entry = own_requirements_.try_emplace(id).first;
  return entry->second = {entry->first, Level::must};
}

void ScriptCase::require(const std::string& id, bool met, const std::string& expected,
                         const std::string& observed, const EvidenceFrame* culprit) {
  const auto verdict = breach_of(requirement(id));
  Finding finding{id, met ? Verdict::pass : verdict, expected, observed};
  if (met) {
    if (std::ranges::count(findings_, id, &Finding::requirement) == 0) findings_.push_back(finding);
    return;
  }
  if (std::ranges::any_of(findings_, [&](const Finding& earlier) {
        return earlier.requirement == id && earlier.verdict == verdict && verdict != Verdict::fail;
      }))
    return;
  std::size_t cited = 0;
  for (const auto& frame : trail_) {
    const auto number = context.evidence.add(frame);
    if (culprit == nullptr || (frame.time == culprit->time && frame.bytes == culprit->bytes))
      cited = number;
  }
  if (culprit != nullptr && cited == 0) cited = context.evidence.add(*culprit);
  if (cited != 0) finding.frames = {cited};
  std::erase_if(findings_, [&](const Finding& earlier) {
    return earlier.requirement == id && earlier.verdict == Verdict::pass;
  });
  findings_.push_back(finding);
  if (verdict == Verdict::fail) throw Abandoned();
}

Change ScriptCase::apply(LinkFault fault, const std::string& link) {
  const auto& config = declared(context.rig.testbed, &Testbed::link, link);
  context.faults.require(fault, config);
  if (!in_force_.emplace(config.name, fault).second)
    throw InputError("the link " + config.name + " has a fault already");
  return context.faults.apply(fault, config);
}

Change ScriptCase::repair(const std::string& link) {
  const auto& config = declared(context.rig.testbed, &Testbed::link, link);
  const auto fault = in_force_.extract(config.name);
  if (!fault) throw InputError("the script has not taken the link " + config.name + " down");
  const auto done = context.faults.undo(fault.mapped(), config);
  return {done.sent, done.confirmed};
}

Change ScriptCase::restart(const std::string& device, const std::string& kind) {
  if (kind != "cold" && kind != "fast" && kind != "warm" && kind != "power")
    throw InputError("a restart is cold, fast, warm or power");
  const auto& config = declared(context.rig.testbed, &Testbed::device, device);
  context.faults.require_restart(config, kind);
  const auto times = context.faults.restart(config, kind);
  return {times.down.sent, times.back.confirmed};
}

}  // namespace wireproof
