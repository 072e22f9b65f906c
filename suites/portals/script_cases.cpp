#include <fmt/format.h>

#include <filesystem>

#include "checkers/portals/log_checker.h"
#include "engine/wire/portals/random_script.h"
#include "engine/wire/portals/script_run.h"
#include "harness/base/files.h"
#include "harness/config/settings_reader.h"
#include "harness/config/yaml.h"
#include "harness/spec/portals.h"
#include "suites/built_in_files.h"
#include "suites/portals/portals_cases.h"

namespace wireproof {

namespace {

constexpr std::size_t shrinking_tries = 100;

struct ScriptChoices : ScriptSettings {
  std::uint32_t sequences = 0;
  std::uint32_t length = 0;
  std::map<std::string, std::string> texts;
};

ScriptChoices read_script_choices(const Settings& overrides) {
  const auto settings = portals_script_settings().overridden_by(overrides);
  const SettingsReader given(settings);
  const auto loss = std::llround(100 * given["wire-loss"].as(parse_share));
  if (loss > 50 || (loss == 0 && given["wire-loss"].as(parse_share) != 0))
    given["wire-loss"].refuse("must be 0%, or 1% to 50%");
  return {{given.time("reply-timeout", 1ms, 10min), given.time("recovery-timeout", 1ms, 720h),
           given.time("quiet-time", 1ms, 10s), static_cast<std::uint64_t>(loss)},
          given.count("random-sequences", 100'000, 1),
          given.count("random-calls", 100, 1),
          settings.texts()};
}

PtlLines with_preamble(const PtlLines& calls) {
  auto script =
      !calls.empty() && calls.front().verb == PtlVerb::open ? PtlLines() : portals_preamble();
  script.insert(script.end(), calls.begin(), calls.end());
  return script;
}

const Finding* first_failure(const ScriptOutcome& outcome) {
  const auto found = std::ranges::find(outcome.result.findings, Verdict::fail, &Finding::verdict);
  return found == outcome.result.findings.end() ? nullptr : &*found;
}

void report_outcome(CaseContext& context, const ScriptOutcome& outcome) {
  auto& result = context.result;
  for (const auto& finding : outcome.result.findings) result.add(finding);
  result.notes.insert(result.notes.end(), outcome.result.notes.begin(), outcome.result.notes.end());
  result.devices = outcome.result.devices;
  context.totals += outcome.totals;
  context.evidence = outcome.evidence;
  if (result.verdict != Verdict::pass) context.evidence.portals_log = text_of(outcome.log);
}

Case script_case(const std::string& id, const std::string& text, const std::string& source,
                 const ScriptChoices& choices, PortalsCast cast) {
  const auto calls = parse_portals_lines(text, source);
  if (std::ranges::none_of(calls, &PtlLine::is_call))
    throw InputError(source + ": it makes no call");
  const auto script = with_preamble(calls);
  Case made{
      .id = id,
      .title = text.starts_with("# ") ? text.substr(2, text.find_first_of("\r\n") - 2) : source,
      .suite = id,
      .settings = choices.texts};
  for (const auto* rule : Node{.where = source}.as([&](auto) { return rules_exercised(script); }))
    made.requirements.emplace_back(rule->id);
  if (cast != PortalsCast::two_hosts) made.requirements.emplace_back(portals::wire_format.id);
  std::ranges::sort(made.requirements);
  made.run = [=](CaseContext& context) {
    report_outcome(context, run_portals_script(context, choices, cast, script));
  };
  return made;
}

void report_shrunk(CaseContext& context, const ScriptChoices& choices, const PtlLines& calls,
                   ScriptOutcome outcome) {
  const auto rule = first_failure(outcome)->requirement;
  context.progress("shrinking a sequence that breaks " + rule);
  const auto still_fails = [&](const PtlLines& fewer) {
    auto again = run_portals_script(context, choices, PortalsCast::two_hosts, with_preamble(fewer));
    if (again.result.verdict_on(rule) != Verdict::fail) return false;
    outcome = std::move(again);
    return true;
  };
  std::vector<std::string> texts;
  for (const auto& call : shrink(calls, still_fails, shrinking_tries)) texts.push_back(call.text());
  report_outcome(context, outcome);
  context.result.notes.push_back(fmt::format("Shrunk from {} calls to {}: {}", calls.size(),
                                             texts.size(), fmt::join(texts, "; ")));
}

void run_random_sequences(CaseContext& context, const ScriptChoices& choices) {
  std::map<std::string, Finding> held;
  for (std::uint32_t i = 0; i < choices.sequences; ++i) {
    const auto calls = random_portals_calls(context.random, choices.length);
    auto outcome =
        run_portals_script(context, choices, PortalsCast::two_hosts, with_preamble(calls));
    if (first_failure(outcome) != nullptr)
      return report_shrunk(context, choices, calls, std::move(outcome));
    if (outcome.result.verdict != Verdict::pass) return report_outcome(context, outcome);
    context.result.devices = outcome.result.devices;
    for (const auto& finding : outcome.result.findings) held.emplace(finding.requirement, finding);
  }
  for (auto& [id, finding] : held) {
    finding.observed =
        fmt::format("so it was in {} sequences of {} calls", choices.sequences, choices.length);
    context.result.add(finding);
  }
}

}  // namespace

Settings portals_script_settings() {
  return Settings::from_options({"reply-timeout=3s", "recovery-timeout=30s", "quiet-time=20ms",
                                 "wire-loss=0%", "random-sequences=10", "random-calls=40"});
}

std::vector<Case> portals_script_cases(const Settings& overrides) {
  const auto choices = read_script_choices(overrides);
  std::vector<Case> cases;
  const auto add = [&](const std::string& id, const EmbeddedFile& file, PortalsCast cast) {
    cases.push_back(script_case(id, std::string(file.text), std::string(file.path), choices, cast));
  };
  for (const auto& file : suites_files()) {
    if (!file.path.starts_with("suites/portals/semantics/")) continue;
    add("portals/semantics/" + std::filesystem::path(file.path).stem().string().substr(3), file,
        PortalsCast::two_hosts);
  }
  cases.push_back({.id = "portals/semantics/random",
                   .title = "Random sequences of calls, of which a failing one is shrunk",
                   .suite = "portals/semantics/random",
                   .requirements = {std::string(portals::moves_data.id)},
                   .settings = choices.texts,
                   .run = [=](CaseContext& context) { run_random_sequences(context, choices); }});
  const std::string path = "suites/portals/wire.portals";
  const auto text = embedded_text(suites_files(), path);
  add("portals/wire/target", {path, text}, PortalsCast::tester_as_initiator);
  cases.back().title = "A host serves the tester's initiator, in the Portails4 format";
  add("portals/wire/initiator", {path, text}, PortalsCast::tester_as_target);
  cases.back().title = "A host uses the tester's target, in the Portails4 format";
  return cases;
}

Case portals_script_case(const std::string& path, const Settings& overrides) {
  return script_case("script/" + std::filesystem::path(path).stem().string(),
                     read_file(path, 16 * largest_yaml_file), path, read_script_choices(overrides),
                     PortalsCast::two_hosts);
}

}  // namespace wireproof
