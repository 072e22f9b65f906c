#include "reports/terminal.h"

#include <fmt/format.h>

#include <set>

#include "reports/text.h"

namespace wireproof {

std::string case_lines(const CaseResult& result) {
  const bool has_breach =
      std::ranges::count(result.findings, result.verdict, &Finding::verdict) != 0 &&
      result.verdict > Verdict::pass;
  auto text = fmt::format("{:<12} {:<36} {}\n", name(result.verdict), result.id,
                          has_breach ? result.reason : headline(result));
  for (const auto& finding : result.findings) {
    if (finding.verdict <= Verdict::pass) continue;
    text += fmt::format("    {} {}: {}\n      expected {}\n", name(finding.verdict),
                        finding.requirement, finding.observed, finding.expected);
    if (result.capture_file.empty() || finding.frames.empty()) continue;
    text += fmt::format("      frames {}\n", fmt::join(finding.frames, ", "));
  }
  return printable(text);
}

std::string note_lines(const CaseResult& result) {
  std::string text;
  for (const auto& note : result.notes) text += "    " + note + "\n";
  return printable(text);
}

std::string check_lines(const std::vector<RunCheck>& checks) {
  std::string text;
  for (const auto& check : notable_checks(checks)) {
    text += fmt::format("{:<12} {}: {}\n", name(check.verdict), check.id, check.text);
  }
  return printable(text);
}

std::string summary_lines(const RunResult& run, const std::string& report_path) {
  auto text = check_lines(run.checks);
  if (!text.empty()) text = fmt::format("\n{}", text);
  text += fmt::format("\n{}: {} on {}. {}\n", banner(run.verdict()), verdict_counts(run),
                      run.testbed, evidence_statement(run));
  std::set<std::string> unlimited;
  for (const auto& result : run.cases) {
    for (const auto& finding : result.findings) {
      if (finding.expected == no_limit) unlimited.insert(finding.requirement);
    }
  }
  if (!unlimited.empty()) {
    text += fmt::format("Measured but not judged, since no limit is set: {}\n",
                        fmt::join(unlimited, ", "));
  }
  return printable(text + "Report: " + report_path + "\n");
}

}  // namespace wireproof
