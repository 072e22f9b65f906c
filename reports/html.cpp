#include "reports/html.h"

#include <fmt/format.h>

#include <openssl/evp.h>
#include <openssl/sha.h>

#include "harness/base/units.h"
#include "harness/results/case_outcome.h"
#include "harness/run/comparison.h"
#include "reports/built_in_files.h"
#include "reports/html_data.h"
#include "reports/plot.h"
#include "reports/text.h"

namespace wireproof {

namespace {

void set_metrics(PageData& parent, const Metrics& metrics) {
  set_list(parent, "metrics", metrics, [](const auto& entry) {
    return page_object({{"name", entry.first}, {"value", entry.second.text()}});
  });
}

/// The sender of the first row is on the left.
void set_ladder(PageData& parent, const Finding& finding) {
  const auto first = finding.ladder.empty() ? LadderRow() : finding.ladder.front();
  parent.set("left", printable(first.from));
  parent.set("right", printable(first.to));
  set_list(parent, "ladder", finding.ladder, [&](const LadderRow& row) {
    return page_object(
        {{"frame", std::to_string(row.frame)},
         {"time", format_quantity(row.time, "s")},
         {"direction", row.from == first.from ? "rightwards" : "leftwards"},
         {"packet", row.text},
         {"note", row.note},
         {"cited", std::ranges::count(finding.frames, row.frame) != 0 ? "cited" : ""}});
  });
}

/// CASE/REQUIREMENT for the worst finding on each requirement, and then with /2, /3 and so on.
std::vector<std::pair<Finding, std::string>> linked_findings(const CaseResult& result) {
  auto findings = result.findings;
  std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
  std::vector<std::pair<Finding, std::string>> linked;
  std::map<std::string, int> seen;
  for (const auto& finding : findings) {
    const auto count = ++seen[finding.requirement];
    linked.emplace_back(finding, url_text(result.id + "/" + finding.requirement) +
                                     (count == 1 ? "" : fmt::format("/{}", count)));
  }
  return linked;
}

/// A breach stands twice on the page. Its `home` is the place to which its link leads.
PageData finding_data(const Finding& finding, const std::string& link, bool home,
                      const CaseResult& result) {
  const auto* rule = find_requirement(finding.requirement);
  auto made = page_object(
      {{"verdict", name(finding.verdict)},
       {"link", link},
       {"anchor", home ? link : ""},
       {"requirement", finding.requirement},
       {"text", rule != nullptr ? rule->text : ""},
       {"basis", rule != nullptr ? fmt::format("{}, {}", name(rule->level), rule->clause) : ""},
       {"expected", finding.lacks_limit() ? finding.expected + "; set " + limit_name(finding)
                                          : finding.expected},
       {"observed", finding.observed},
       {"cause", finding.cause},
       {"waiver", finding.waiver},
       {"evidence_file", evidence_file(finding, result)},
       {"evidence_link", url_text(evidence_file(finding, result))},
       {"frames", fmt::format("{}", fmt::join(finding.frames, ", "))}});
  set_ladder(made, home ? finding : Finding());
  return made;
}

PageData fault_data(const FaultRecord& fault) {
  auto made =
      page_object({{"label", fault.label}, {"step", format_quantity(fault.plot.step, "s")}});
  made.set("svg", plot_fault(fault));
  auto shown = fault.metrics;
  std::erase_if(shown, [](const auto& entry) {
    return entry.second.value == 0 && entry.first != "outage" && entry.first != "lost";
  });
  set_metrics(made, shown);
  return made;
}

PageData chart_data(const Chart& chart) {
  auto made = page_object({{"title", chart.title}});
  made.set("svg", plot_chart(chart));
  std::size_t index = 0;
  set_list(made, "series", chart.series, [&](const Series& series) {
    return page_object({{"name", series.label}, {"class", series_class(chart, index++)}});
  });
  return made;
}

PageData connection_data(const ConnectionRecord& connection) {
  auto made = page_object({{"name", connection_name(connection)}});
  set_list(made, "cells", connection_cells(connection), [](const std::string& text) {
    return page_object({{"cell", text}});
  });
  return made;
}

std::string rounds_text(const CaseResult& result) {
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : result.rounds)
    parts.push_back(fmt::format("{} {}", count, verdict));
  return fmt::format("{}", fmt::join(parts, ", "));
}

PageData case_data(const CaseResult& result) {
  auto made = page_object({{"id", result.id},
                           {"link", url_text(result.id)},
                           {"title", result.title},
                           {"verdict", name(result.verdict)},
                           {"reason", result.reason},
                           {"headline", headline(result)},
                           {"duration", format_quantity(result.duration, "s")},
                           {"label", verdict_label(result)},
                           {"rounds", rounds_text(result)},
                           {"capture_file", result.capture_file},
                           {"rerun", result.rerun}});
  auto findings = linked_findings(result);
  const auto objects = [](const auto& each) { return each.first.verdict > Verdict::pass; };
  set_list(made, "findings", findings, [&](const auto& each) {
    return finding_data(each.first, each.second, !objects(each), result);
  });
  std::erase_if(findings, std::not_fn(objects));
  set_list(made, "breaches", findings,
           [&](const auto& each) { return finding_data(each.first, each.second, true, result); });
  set_pairs(made, result);
  set_list(made, "connections", result.connections, connection_data);
  set_list(made, "charts", result.charts, chart_data);
  set_list(made, "faults", result.faults, fault_data);
  set_list(made, "notes", result.notes, [](const auto& note) {
    return page_object({{"note", note}});
  });
  set_list(made, "settings", result.settings, [](const auto& entry) {
    return page_object({{"name", entry.first}, {"value", entry.second}});
  });
  set_metrics(made, result.metrics);
  return made;
}

std::vector<CaseResult> problems_of(const RunResult& run) {
  std::vector<CaseResult> problems;
  std::ranges::copy_if(run.cases, std::back_inserter(problems), [](const CaseResult& result) {
    return result.verdict > Verdict::pass || result.is_measured_only();
  });
  std::ranges::stable_sort(problems, std::greater(), &CaseResult::verdict);
  return problems;
}

/// A change's id is that of its case, perhaps with a requirement or a figure after it.
PageData change_data(const RunCheck& check, const std::map<std::string, const CaseResult*>& cases) {
  const auto id = check.id.substr(check.id.find('/') + 1);
  std::string target;
  if (cases.contains(id)) {
    target = id;
  } else if (const auto found = cases.find(id.substr(0, id.rfind('/'))); found != cases.end()) {
    const auto& result = *found->second;
    const auto on_it =
        std::ranges::count(result.findings, id.substr(id.rfind('/') + 1), &Finding::requirement);
    target = on_it != 0 ? id : result.id;
  }
  return page_object({{"verdict", name(check.verdict)},
                      {"id", id},
                      {"text", check.text},
                      {"link", url_text(target)}});
}

void set_checks(PageData& page, const RunResult& run) {
  auto checks = notable_checks(run.checks);
  auto changes = checks;
  const auto is_change = [](const RunCheck& check) { return check.id.starts_with("baseline/"); };
  std::erase_if(checks, is_change);
  std::erase_if(changes, std::not_fn(is_change));
  set_list(page, "checks", checks, [](const RunCheck& check) {
    return page_object({{"verdict", name(check.verdict)}, {"id", check.id}, {"text", check.text}});
  });
  const auto cases = cases_by_id(run);
  set_list(page, "changes", changes,
           [&](const RunCheck& check) { return change_data(check, cases); });
}

std::string report_file(const std::string& name) {
  return embedded_text(reports_files(), "reports/" + name);
}

/// The page's policy lets this one script run, and no other.
void set_script(PageData& page) {
  const auto script = report_file("report.js");
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  std::array<unsigned char, 2 * SHA256_DIGEST_LENGTH> base64{};
  SHA256(reinterpret_cast<const unsigned char*>(script.data()), script.size(), digest.data());
  const auto size = EVP_EncodeBlock(base64.data(), digest.data(), SHA256_DIGEST_LENGTH);
  page.set("script", script);
  page.set("script_hash", std::string(base64.begin(), base64.begin() + size));
}

}  // namespace

std::string encode_html(const RunResult& run) {
  auto page = page_object({{"verdict", name(run.verdict())},
                           {"banner", banner(run.verdict())},
                           {"counts", verdict_counts(run)},
                           {"status", std::to_string(run.exit_status())},
                           {"testbed", run.testbed},
                           {"statement", evidence_statement(run)},
                           {"started", run.started},
                           {"command", run.command},
                           {"clock", run.clock},
                           {"left_out", run.left_out == 0 ? "" : std::to_string(run.left_out)},
                           {"seed", std::to_string(run.seed)},
                           {"version", run.version}});
  set_list(page, "problems", problems_of(run), case_data);
  std::vector verdicts(verdicts_by_rank.begin(), verdicts_by_rank.end());
  std::erase_if(verdicts, [&](Verdict verdict) { return run.count(verdict) == 0; });
  set_list(page, "verdicts", verdicts, [&](Verdict verdict) {
    return page_object({{"name", name(verdict)}, {"count", std::to_string(run.count(verdict))}});
  });
  set_list(page, "cases", run.cases, case_data);
  set_checks(page, run);
  set_coverage(page, run);
  set_devices(page, run);
  set_script(page);
  page.set("style", report_file("report.css"));
  for (const std::string part : {"finding", "case", "pairs", "plots"})
    page.set(part, kainjow::mustache::partial([=] { return report_file(part + ".mustache"); }));
  kainjow::mustache::mustache layout(report_file("report.mustache"));
  return layout.render(page);
}

}  // namespace wireproof
