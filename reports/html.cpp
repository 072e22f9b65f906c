#include "reports/html.h"

#include <fmt/format.h>

#include <kainjow/mustache.hpp>

#include "harness/base/embedded.h"
#include "harness/base/units.h"
#include "reports/plot.h"
#include "reports/text.h"

namespace wireproof {

EmbeddedFiles reports_files();

namespace {

using kainjow::mustache::data;

/// The template escapes each text.
data object(std::initializer_list<std::pair<const char*, std::string_view>> texts) {
  data made;
  for (const auto& [key, text] : texts) {
    made.set(key, printable(text));
    made.set(std::string("has_") + key, data(!text.empty()));
  }
  return made;
}

template <class Items, class Make>
void set_list(data& parent, const std::string& key, const Items& items, Make make) {
  data list(data::type::list);
  for (const auto& item : items) list.push_back(make(item));
  parent.set(key, list);
  parent.set("has_" + key, data(!items.empty()));
}

/// A capture's name, and so its evidence file's, can hold any character.
std::string url_path(const std::string& path) {
  std::string url;
  for (const unsigned char c : path) {
    const bool plain = std::isalnum(c) != 0 || c == '/' || c == '.' || c == '-';
    url += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return url;
}

void set_metrics(data& parent, const Metrics& metrics) {
  set_list(parent, "metrics", metrics, [](const auto& entry) {
    return object({{"name", entry.first}, {"value", entry.second.text()}});
  });
}

/// The sender of the first row is on the left.
void set_ladder(data& parent, const Finding& finding) {
  const auto first = finding.ladder.empty() ? LadderRow() : finding.ladder.front();
  parent.set("left", printable(first.from));
  parent.set("right", printable(first.to));
  set_list(parent, "ladder", finding.ladder, [&](const LadderRow& row) {
    return object({{"frame", std::to_string(row.frame)},
                   {"time", format_quantity(row.time, "s")},
                   {"direction", row.from == first.from ? "rightwards" : "leftwards"},
                   {"packet", row.text},
                   {"note", row.note},
                   {"cited", std::ranges::count(finding.frames, row.frame) != 0 ? "cited" : ""}});
  });
}

data finding_data(const Finding& finding, const CaseResult& result) {
  const auto* rule = find_requirement(finding.requirement);
  auto made = object(
      {{"verdict", name(finding.verdict)},
       {"requirement", finding.requirement},
       {"text", rule != nullptr ? rule->text : ""},
       {"basis", rule != nullptr ? fmt::format("{}, {}", name(rule->level), rule->clause) : ""},
       {"expected", finding.expected},
       {"observed", finding.observed},
       {"waiver", finding.waiver},
       {"evidence_file", evidence_file(finding, result)},
       {"evidence_link", url_path(evidence_file(finding, result))},
       {"frames", fmt::format("{}", fmt::join(finding.frames, ", "))}});
  set_ladder(made, finding);
  return made;
}

data fault_data(const FaultRecord& fault) {
  auto made = object({{"label", fault.label}, {"step", format_quantity(fault.plot.step, "s")}});
  made.set("svg", plot_fault(fault));
  auto shown = fault.metrics;
  std::erase_if(shown, [](const auto& entry) {
    return entry.second.value == 0 && entry.first != "outage" && entry.first != "lost";
  });
  set_metrics(made, shown);
  return made;
}

data chart_data(const Chart& chart) {
  auto made = object({{"title", chart.title}});
  made.set("svg", plot_chart(chart));
  std::size_t index = 0;
  set_list(made, "series", chart.series, [&](const Series& series) {
    return object({{"name", series.label}, {"class", series_class(chart, index++)}});
  });
  return made;
}

std::string rounds_text(const CaseResult& result) {
  std::vector<std::string> parts;
  for (const auto& [verdict, count] : result.rounds)
    parts.push_back(fmt::format("{} {}", count, verdict));
  return fmt::format("{}", fmt::join(parts, ", "));
}

data case_data(const CaseResult& result) {
  auto made = object({{"id", result.id},
                      {"title", result.title},
                      {"verdict", name(result.verdict)},
                      {"reason", result.reason},
                      {"headline", headline(result)},
                      {"duration", format_quantity(result.duration, "s")},
                      {"label", verdict_label(result)},
                      {"rounds", rounds_text(result)},
                      {"capture_file", result.capture_file},
                      {"rerun", result.rerun}});
  auto findings = result.findings;
  std::ranges::stable_sort(findings, std::greater(), &Finding::verdict);
  set_list(made, "findings", findings, [&](Finding finding) {
    finding.ladder.clear();  // it stands with the breach, further up
    return finding_data(finding, result);
  });
  std::erase_if(findings, [](const Finding& finding) { return finding.verdict <= Verdict::pass; });
  set_list(made, "breaches", findings,
           [&](const Finding& finding) { return finding_data(finding, result); });
  set_list(made, "charts", result.charts, chart_data);
  set_list(made, "faults", result.faults, fault_data);
  set_list(made, "notes", result.notes, [](const auto& note) { return object({{"note", note}}); });
  set_list(made, "settings", result.settings, [](const auto& entry) {
    return object({{"name", entry.first}, {"value", entry.second}});
  });
  set_metrics(made, result.metrics);
  return made;
}

std::vector<CaseResult> problems_of(const RunResult& run) {
  std::vector<CaseResult> problems;
  std::ranges::copy_if(run.cases, std::back_inserter(problems),
                       [](const CaseResult& result) { return result.verdict > Verdict::pass; });
  std::ranges::stable_sort(problems, std::greater(), &CaseResult::verdict);
  return problems;
}

}  // namespace

std::string encode_html(const RunResult& run) {
  auto page = object({{"verdict", name(run.verdict())},
                      {"banner", banner(run.verdict())},
                      {"counts", verdict_counts(run)},
                      {"status", std::to_string(run.exit_status())},
                      {"testbed", run.testbed},
                      {"statement", evidence_statement(run)},
                      {"started", run.started},
                      {"command", run.command},
                      {"clock", run.clock},
                      {"seed", std::to_string(run.seed)},
                      {"version", run.version}});
  set_list(page, "problems", problems_of(run), case_data);
  set_list(page, "checks", notable_checks(run.checks), [](const RunCheck& check) {
    return object({{"verdict", name(check.verdict)}, {"id", check.id}, {"text", check.text}});
  });
  set_list(page, "devices", run.devices, [](const DeviceRecord& device) {
    return object({{"name", device.name}, {"model", device.model}, {"firmware", device.firmware}});
  });
  set_list(page, "cases", run.cases, case_data);
  page.set("finding", kainjow::mustache::partial([] {
             return embedded_text(reports_files(), "reports/finding.mustache");
           }));
  kainjow::mustache::mustache layout(embedded_text(reports_files(), "reports/report.mustache"));
  return layout.render(page);
}

}  // namespace wireproof
