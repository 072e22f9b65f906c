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

pugi::xml_node add_test(pugi::xml_node suite, const std::string& id, double seconds) {
  auto node = suite.append_child("testcase");
  set(node, "classname", id.substr(0, id.find('/')));
  set(node, "name", id);
  set(node, "time", fmt::format("{:.3f}", seconds));
  return node;
}

void add_outcome(pugi::xml_node test, Verdict verdict, const std::string& message,
                 const std::string& text) {
  const auto* element = element_for(verdict);
  if (element == nullptr) return;
  auto outcome = test.append_child(element);
  set(outcome, "type", name(verdict));
  set(outcome, "message", message);
  outcome.text() = printable(text).c_str();
}

void add_case(pugi::xml_node suite, const CaseResult& result) {
  auto node = add_test(suite, result.id, result.duration);
  auto verdict = result.standing();
  auto message = result.summary();
  if (result.waived() && verdict <= Verdict::warn) {
    verdict = Verdict::skip;
    const auto waived = std::ranges::find(result.findings, Verdict::fail, &Finding::verdict);
    if (waived != result.findings.end()) message = "waived: " + waived->waiver + "; " + message;
  }
  add_outcome(node, verdict, message, details(result, false) + "To run it again: " + result.rerun);
  node.append_child("system-out").text() = printable(output(result)).c_str();
}

void add_check(pugi::xml_node suite, const RunCheck& check) {
  auto node = add_test(suite, check.id, 0);
  add_outcome(node, check.verdict, check.text, check.text);
  node.append_child("system-out").text() = printable(check.text).c_str();
}

void set_totals(pugi::xml_node node, const RunResult& run) {
  double time = 0;
  for (const auto& result : run.cases) time += result.duration;
  for (const auto& [total, path] : {std::pair{"tests", ".//testcase"},
                                    {"failures", ".//failure"},
                                    {"errors", ".//error"},
                                    {"skipped", ".//skipped"}}) {
    node.append_attribute(total) = node.select_nodes(path).size();
  }
  set(node, "time", fmt::format("{:.3f}", time));
}

}  // namespace

std::string encode_junit(const RunResult& run) {
  pugi::xml_document document;
  auto root = document.append_child("testsuites");
  set(root, "name", "wireproof");
  auto suite = root.append_child("testsuite");
  set(suite, "name", fmt::format("{} ({})", run.testbed, run.evidence));
  set(suite, "timestamp", run.started.substr(0, run.started.find('Z')));
  for (const auto& result : run.cases) add_case(suite, result);
  for (const auto& check : run.checks) add_check(suite, check);
  set_totals(suite, run);
  set_totals(root, run);
  std::ostringstream text;
  document.save(text, " ");
  return text.str();
}

}  // namespace wireproof
