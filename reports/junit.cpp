#include "reports/junit.h"

#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "reports/text.h"

namespace wireproof {
namespace {

void set(pugi::xml_node node, const char* attribute, std::string_view value) {
  node.append_attribute(attribute) = printable(value).c_str();
}

std::string details(const CaseResult& result, bool all) {
  std::string text = result.reason.empty() ? "" : result.reason + "\n";
  for (const auto& finding : result.findings) {
    if (all || finding.verdict > Verdict::pass) text += finding_text(finding, result);
  }
  return text;
}

std::string output(const CaseResult& result) {
  auto text = result.title + "\n" + details(result, true);
  for (const auto& [key, metric] : result.metrics) text += key + " = " + metric.text() + "\n";
  for (const auto& note : result.notes) text += note + "\n";
  return text;
}

/// The element that marks the verdict, or null if it counts as passed.
const char* element_for(Verdict verdict) {
  if (verdict == Verdict::fail) return "failure";
  if (verdict == Verdict::skip) return "skipped";
  return verdict >= Verdict::inconclusive ? "error" : nullptr;
}

void add_case(pugi::xml_node suite, const CaseResult& result) {
  auto node = suite.append_child("testcase");
  set(node, "classname", result.id.substr(0, result.id.find('/')));
  set(node, "name", result.id);
  set(node, "time", fmt::format("{:.3f}", result.duration));
  if (const auto* element = element_for(result.verdict)) {
    auto outcome = node.append_child(element);
    set(outcome, "type", name(result.verdict));
    set(outcome, "message", result.summary());
    outcome.text() = printable(details(result, false) + "To run it again: " + result.rerun).c_str();
  }
  node.append_child("system-out").text() = printable(output(result)).c_str();
}

void set_totals(pugi::xml_node node, const RunResult& run) {
  double time = 0;
  for (const auto& result : run.cases) time += result.duration;
  node.append_attribute("tests") = run.cases.size();
  node.append_attribute("failures") = run.count(Verdict::fail);
  node.append_attribute("errors") = run.count(Verdict::error) + run.count(Verdict::inconclusive);
  node.append_attribute("skipped") = run.count(Verdict::skip);
  set(node, "time", fmt::format("{:.3f}", time));
}

}  // namespace

std::string encode_junit(const RunResult& run) {
  pugi::xml_document document;
  auto root = document.append_child("testsuites");
  set(root, "name", "wireproof");
  set_totals(root, run);
  auto suite = root.append_child("testsuite");
  set(suite, "name", fmt::format("{} ({})", run.testbed, run.evidence));
  set_totals(suite, run);
  set(suite, "timestamp", run.started.substr(0, run.started.find('Z')));
  for (const auto& result : run.cases) add_case(suite, result);
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace wireproof
