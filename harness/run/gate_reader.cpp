#include <fmt/core.h>

#include <charconv>
#include <chrono>
#include <cmath>

#include "harness/base/nearest.h"
#include "harness/base/units.h"
#include "harness/config/schema.h"
#include "harness/run/gate.h"

namespace wireproof {
namespace {

/// A pattern that matches nothing would demand nothing.
std::vector<std::string> requirements_matching(const Node& pattern) {
  if (is_site_requirement(pattern.text) && pattern.text.find('*') == std::string::npos)
    return {pattern.text};
  std::vector<std::string> known;
  std::vector<std::string> matching;
  for (const auto& rule : requirements()) {
    if (matches(known.emplace_back(rule.id), pattern.text)) matching.push_back(known.back());
  }
  if (!matching.empty()) return matching;
  pattern.refuse(fmt::format("no requirement is called '{}'{}", pattern.text,
                             nearest_hint(pattern.text, known)));
}

std::string parse_date(const std::string& text) {
  const auto number = [&](std::size_t at, std::size_t digits) {
    unsigned value = 0;
    if (text.size() == 10) std::from_chars(&text[at], &text[at + digits], value);
    return value;
  };
  const auto [year, month, day] = std::tuple(number(0, 4), number(5, 2), number(8, 2));
  const auto date =
      std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day);
  if (date.ok() && text == fmt::format("{:04}-{:02}-{:02}", year, month, day)) return text;
  throw InputError(fmt::format("'{:.40}' is not a date such as 2030-01-31", text));
}

/// Unlike a share of a rate, it may be above 100%.
double parse_growth(const std::string& text) {
  double percent = -1;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), percent).ptr;
  const std::string_view unit(end);
  if (percent >= 0 && percent <= 1e6 && (unit == "%" || unit == " %")) return percent / 100;
  throw InputError(fmt::format("'{:.40}' is not a share such as 10%", text));
}

/// The unit tells which kind of figure the ceiling is for.
Metric parse_ceiling(const std::string& text) {
  double number = -1;
  const auto* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  std::string_view unit(end);
  if (unit.starts_with(' ')) unit.remove_prefix(1);
  if (!(number >= 0) || std::isinf(number))
    throw InputError(fmt::format("'{:.40}' is not a figure such as 0.5%, 2s or 90Gb/s", text));
  if (unit.empty() || unit == "%" || unit == "GB/s") return {number, std::string(unit)};
  if (unit.ends_with("/s") || unit.ends_with("ps")) return {parse_bit_rate(text).bps, "b/s"};
  if (unit.ends_with('B')) return {static_cast<double>(parse_size(text)), "B"};
  return {to_seconds(parse_duration(text)), "s"};
}

Waiver read_waiver(const Node& node) {
  const auto& requirement = node["requirement"];
  if (requirements_matching(requirement).front() != requirement.text) {
    requirement.refuse("a waiver is for one requirement");
  }
  const auto& range = node["firmware"];
  Waiver waiver{requirement.text,
                node["case"].text,
                node["model"].text,
                range["from"].text,
                range["to"].text,
                node["reason"].text,
                node["expires"].as(parse_date),
                node["device"].text,
                node.maybe("ceiling", parse_ceiling)};
  if (!version_within(waiver.from, waiver.from, waiver.to)) range.refuse("'from' is after 'to'");
  if (waiver.reason.find_first_not_of(" \t\n") == std::string::npos) {
    node["reason"].refuse("is empty");
  }
  return waiver;
}

}  // namespace

Gate read_gate(const Node& document) {
  const auto root = validate(document, "gate");
  Gate gate{.evidence = root.text_or("evidence", ""), .cases = root.texts("cases")};
  for (const auto& pattern : root.items("requirements")) {
    for (const auto& id : requirements_matching(pattern)) {
      if (std::ranges::count(gate.requirements, id) == 0) gate.requirements.push_back(id);
    }
  }
  for (const auto& pattern : root.items("no-warnings")) {
    gate.no_warnings.push_back({pattern.text, requirements_matching(pattern)});
  }
  for (const auto& node : root.items("firmware")) {
    gate.firmware[node["device"].text].push_back(node["version"].text);
  }
  for (const auto& node : root.items("tolerances")) {
    gate.tolerances.push_back({node["case"].text, node.text_or("metric", ""),
                               node.maybe("share", parse_growth).value_or(0),
                               to_seconds(node.maybe("margin", parse_duration).value_or(0s))});
  }
  for (const auto& node : root.items("waivers")) gate.waivers.push_back(read_waiver(node));
  return gate;
}

}  // namespace wireproof
