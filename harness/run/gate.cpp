#include "harness/run/gate.h"

#include <fmt/format.h>

#include <cctype>
#include <cstring>

#include "harness/base/nearest.h"

namespace wireproof {
namespace {

/// If the tester could not tell, what is missing is not held against the device.
Verdict verdict_for_a_gap(const RunResult& run) {
  const bool undecided = run.count(Verdict::inconclusive) + run.count(Verdict::error) != 0;
  return undecided ? Verdict::inconclusive : Verdict::fail;
}

RunCheck check_requirement(const std::string& id, const RunResult& run) {
  RunCheck check{"gate/requirement/" + id, verdict_for_a_gap(run), "no case exercised it"};
  for (const auto& result : run.cases) {
    if (is_judged(result.verdict_on(id))) {
      return {check.id, Verdict::pass, "exercised by " + result.id};
    }
    for (const auto& finding : result.findings) {
      if (finding.requirement != id) continue;
      check.text = fmt::format("{} did not judge it: {}", result.id,
                               finding.expected == no_limit ? no_limit : finding.observed);
    }
  }
  return check;
}

RunCheck check_warnings(const std::vector<std::string>& ids, const RunResult& run) {
  for (const auto& result : run.cases) {
    for (const auto& finding : result.findings) {
      if (finding.verdict != Verdict::warn || std::ranges::count(ids, finding.requirement) == 0)
        continue;
      return {"gate/no-warnings", Verdict::fail,
              fmt::format("{} warns of {}: {}", result.id, finding.requirement, finding.observed)};
    }
  }
  return {"gate/no-warnings", Verdict::pass, "none of those requirements warns"};
}

RunCheck check_cases(const std::string& pattern, const Gate& gate, const RunResult& run) {
  RunCheck check{"gate/case/" + pattern, Verdict::fail, "no such case was run"};
  for (const auto& id : gate.built_in_cases) {
    if (!names_case(pattern, id) || std::ranges::count(run.cases, id, &CaseResult::id) != 0)
      continue;
    return {check.id, Verdict::fail, id + " was not run"};
  }
  for (const auto& result : run.cases) {
    if (!names_case(pattern, result.id)) continue;
    if (result.verdict == Verdict::skip) {
      return {check.id, Verdict::fail, result.id + " was skipped: " + result.reason};
    }
    if (!is_judged(result.verdict)) {
      check = {check.id, Verdict::inconclusive, result.id + " was not decided"};
    } else if (check.verdict == Verdict::fail) {
      check = {check.id, Verdict::pass, "judged"};
    }
  }
  return check;
}

bool is_about(const Waiver& waiver, const DeviceRecord& device) {
  return matches(device.model, waiver.model) && matches(device.name, waiver.device);
}

bool in_range(const Waiver& waiver, const DeviceRecord& device) {
  return !device.firmware.empty() && version_within(device.firmware, waiver.from, waiver.to);
}

/// Any of a case's devices may be the one that fails, so all that it is about must be in range.
bool applies(const Waiver& waiver, const CaseResult& result, const RunResult& run) {
  bool any = false;
  for (const auto& device : run.devices) {
    if (std::ranges::count(result.devices, device.name) == 0 || !is_about(waiver, device)) continue;
    if (!in_range(waiver, device)) return false;
    any = true;
  }
  return any && names_case(waiver.test, result.id);
}

/// Returns the highest verdict on its requirement where it applies.
Verdict waive(const Waiver& waiver, RunResult& run) {
  auto highest = Verdict::skip;
  for (auto& result : run.cases) {
    if (!applies(waiver, result, run)) continue;
    highest = std::max(highest, result.verdict_on(waiver.requirement));
    for (auto& finding : result.findings) {
      if (finding.requirement != waiver.requirement || finding.verdict != Verdict::fail) continue;
      finding.waiver = fmt::format("{} (until {})", waiver.reason, waiver.expires);
    }
  }
  return highest;
}

RunCheck check_waiver(const Waiver& waiver, std::string id, const std::string& today,
                      RunResult& run) {
  const auto check = [&](Verdict verdict, const std::string& text) {
    return RunCheck{id, verdict, text + ": " + waiver.reason};
  };
  if (today > waiver.expires) return check(Verdict::fail, "it expired on " + waiver.expires);
  const auto highest = waive(waiver, run);
  if (highest == Verdict::fail) return check(Verdict::pass, "in use until " + waiver.expires);
  if (is_judged(highest)) return check(Verdict::warn, "it is no longer needed, as nothing failed");
  for (const auto& device : run.devices) {
    if (!is_about(waiver, device) || in_range(waiver, device)) continue;
    return check(Verdict::warn, fmt::format("it does not cover {}, which runs '{}'", device.name,
                                            device.firmware));
  }
  return check(Verdict::skip, "nothing that it covers was exercised");
}

}  // namespace

bool names_case(const std::string& pattern, const std::string& id) {
  return matches(id, pattern) || matches(id, pattern + "/*");
}

bool version_within(const std::string& version, const std::string& from, const std::string& to) {
  const bool starts_as_last =
      version.starts_with(to) && std::isdigit(static_cast<unsigned char>(version[to.size()])) == 0;
  return strverscmp(version.c_str(), from.c_str()) >= 0 &&
         (starts_as_last || strverscmp(version.c_str(), to.c_str()) <= 0);
}

std::vector<RunCheck> check_firmware(const Gate& gate, const RunResult& run) {
  std::vector<RunCheck> checks;
  for (const auto& [name, pattern] : gate.firmware) {
    const auto device = std::ranges::find(run.devices, name, &DeviceRecord::name);
    const auto running = device == run.devices.end() ? "" : device->firmware;
    auto& check = checks.emplace_back(RunCheck{"gate/firmware/" + name, Verdict::error});
    if (running.empty()) {
      check.text = fmt::format("{} reports no version, and {} is expected", name, pattern);
    } else if (matches(running, pattern)) {
      check = {check.id, Verdict::pass, fmt::format("{} runs {}", name, running)};
    } else {
      check.text = fmt::format("{} runs {}, and {} is expected", name, running, pattern);
    }
  }
  return checks;
}

void apply_gate(const Gate& gate, const std::string& today, RunResult& run) {
  std::erase_if(run.checks, [](const RunCheck& check) { return check.id.starts_with("gate/"); });
  for (auto& result : run.cases) {
    for (auto& finding : result.findings) finding.waiver.clear();
  }
  auto checks = check_firmware(gate, run);
  if (!gate.evidence.empty()) {
    checks.push_back({"gate/evidence",
                      gate.evidence == run.evidence ? Verdict::pass : Verdict::error,
                      fmt::format("it is {}, and {} is expected", run.evidence, gate.evidence)});
  }
  for (const auto& id : gate.requirements) checks.push_back(check_requirement(id, run));
  if (!gate.no_warnings.empty()) checks.push_back(check_warnings(gate.no_warnings, run));
  for (const auto& pattern : gate.cases) checks.push_back(check_cases(pattern, gate, run));
  std::size_t number = 0;
  for (const auto& waiver : gate.waivers) {
    const auto id = fmt::format("gate/waiver/{}/{}", ++number, waiver.requirement);
    checks.push_back(check_waiver(waiver, id, today, run));
  }
  run.checks.insert(run.checks.end(), checks.begin(), checks.end());
}

}  // namespace wireproof
