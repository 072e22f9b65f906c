#include "engine/python/script_case.h"

#include <fmt/core.h>

#include "engine/python/interpreter.h"
#include "harness/base/nearest.h"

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

const Requirement& from_catalogue(const std::string& id) {
  if (const auto* found = find_requirement(id)) return *found;
  std::vector<std::string> ids;
  ids.reserve(requirements().size());
  for (const auto& rule : requirements()) ids.emplace_back(rule.id);
  throw InputError(fmt::format("no requirement is called '{}'{}", id, nearest_hint(id, ids)));
}

Case make_case(const Script& script, const Settings& overrides) {
  const Suite<ScriptCase>::Entry entry{
      .id = script.id,
      .title = script.title,
      .requirements = script.requirements,
      .script = [script](ScriptCase& test) { run_script(test, script.source, script.path); },
      .needs = {.users_file = script.requirements.empty() ? script.path : ""}};
  SettingsTable table(overrides);
  const ScriptCase::Settings settings{.dialogue = RoceDialogue::read_settings(table),
                                      .overrides = overrides};
  return Suite<ScriptCase>::make_case(entry, settings, table.in_force());
}

}  // namespace

Recipe script_recipe(const Script& script) {
  SettingsTable defaults({});
  RoceDialogue::read_settings(defaults);
  return {.id = script.id,
          .where = script.path,
          .settings = defaults.in_force().names(),
          .make = [script](const Settings& overrides, const Testbed* /*testbed*/) {
            return make_case(script, overrides);
          }};
}

CasePlan ScriptCase::plan(const Rig& rig, const Settings& settings, const Needs& needs) {
  if (needs.users_file.empty()) return RoceDialogue::plan(rig, settings.dialogue, {});
  return {
      .traffic = "runs " + needs.users_file + ", which may apply any fault that the testbed allows",
      .link_watch = LinkWatch::around};
}

ScriptCase::ScriptCase(Attempt& its_attempt, const Settings& settings, const Needs& /*needs*/)
    : attempt(its_attempt),
      times(settings.dialogue.times),
      ports(attempt),
      faults(attempt, ports, times),
      settings_(settings) {
  attempt.findings.passes_shown = 1;
  attempt.watch.patience = times.reply_timeout / 2;
}

void ScriptCase::conclude() {
  mrc_connections_.clear();
  if (roce_) roce_->conclude();
  if (mrc_) mrc_->conclude();
  faults.conclude();
}

void ScriptCase::claim(const std::vector<const PortConfig*>& wanted) {
  for (const auto* port : wanted) {
    if (!claimed_.insert(port).second)
      throw InputError("the port " + port->name + " cannot serve both a queue pair and t.port()");
  }
}

RoceDialogue& ScriptCase::roce() {
  if (!roce_) {
    claim(NicSite(attempt.rig, "nic").ports);
    roce_.emplace(attempt, settings_.dialogue, RoceDialogue::Needs());
    roce_->monitor.checkers_can_pass = false;
    roce_->warm_up();
  }
  return *roce_;
}

MrcToResponder& ScriptCase::connect_to_mrc_responder(const MrcOptions& options) {
  if (!mrc_) {
    claim(NicSite(attempt.rig, "mrc-nic").ports);
    SettingsTable table(settings_.overrides);
    mrc_.emplace(attempt, read_mrc_settings(table), MrcDialogue::Needs());
    mrc_->monitor.checkers_can_pass = false;
    mrc_->warm_up();
  }
  return mrc_connections_.emplace_back(*mrc_, options);
}

ScriptPort& ScriptCase::port(const std::string& name) {
  const auto& testbed = attempt.rig.testbed;
  const auto& config = declared(testbed, &Testbed::port, name);
  if (auto* open = ports.find(config)) return *open;
  claim({&config});
  auto& under_test = attempt.result.devices;
  for (const auto& each : testbed.devices) {
    if (each.is_switch() && std::ranges::count(under_test, each.name) == 0)
      under_test.push_back(each.name);
  }
  return ports.open(config);
}

const LinkConfig& ScriptCase::link(const std::string& name) const {
  return declared(attempt.rig.testbed, &Testbed::link, name);
}

const DeviceConfig& ScriptCase::device(const std::string& name) const {
  return declared(attempt.rig.testbed, &Testbed::device, name);
}

const Requirement& ScriptCase::requirement(const std::string& id) {
  if (!is_site_requirement(id)) return from_catalogue(id);
  auto& [kept_id, rule] = *own_requirements_.try_emplace(id).first;
  rule = {.id = kept_id, .level = Level::must};
  return rule;
}

void ScriptCase::require(const std::string& id, bool met, const std::string& expected,
                         const std::string& observed, const EvidenceFrame* culprit) {
  const auto verdict = met ? Verdict::pass : breach_of(requirement(id));
  // A script that loops would otherwise repeat one pass or one warning without end.
  const bool is_repeat = attempt.findings.verdict_on(id) == verdict;
  if (is_repeat && (verdict == Verdict::pass || verdict == Verdict::warn)) return;
  Finding finding{.requirement = std::string(requirement(id).id),
                  .verdict = verdict,
                  .expected = expected,
                  .observed = observed};
  if (const auto frame = met ? std::nullopt : ports.cite(culprit)) finding.frames = {*frame};
  attempt.findings.add(std::move(finding));
  if (verdict == Verdict::fail) throw Abandoned();
}

}  // namespace wireproof
