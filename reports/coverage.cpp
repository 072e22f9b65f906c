#include "reports/coverage.h"

namespace wireproof {

std::vector<Coverage> coverage_of(const RunResult& run) {
  std::map<std::string_view, CoveredRequirement> found;
  for (const auto& result : run.cases) {
    for (const auto& finding : result.findings) {
      auto& entry = found[finding.requirement];
      if (finding.verdict > entry.verdict)
        entry = {{finding.requirement, Level::must}, finding.verdict, result.id};
    }
  }
  std::vector<Coverage> all;
  for (const auto& [name, rules] : specifications()) {
    auto& listed = all.emplace_back(Coverage{name}).requirements;
    for (const auto& rule : rules) listed.emplace_back(found[rule.id]).rule = rule;
  }
  Coverage own{"Your own"};
  for (const auto& [id, entry] : found) {
    if (is_site_requirement(id) && entry.verdict != Verdict::skip)
      own.requirements.push_back(entry);
  }
  if (!own.requirements.empty()) all.push_back(own);
  return all;
}

}  // namespace wireproof
