#include "reports/history_page.h"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "harness/base/units.h"
#include "reports/html_data.h"
#include "reports/page_template.h"
#include "reports/plot.h"
#include "reports/text.h"

namespace wireproof {
namespace {

using Cause = HistoryChange::Cause;
using Direction = HistoryChange::Direction;

struct Entry {
  const CaseHistory* of_case;
  const HistoryChange* change;
};
/// It has the changes by the group that first shows them, and within that the worst first.
using Entries = std::map<std::size_t, std::vector<Entry>>;

Entries entries_with(const History& history, Cause cause) {
  Entries entries;
  for (const auto& each : history.cases) {
    for (const auto& change : each.changes) {
      if (change.cause == cause) entries[change.group].push_back({&each, &change});
    }
  }
  for (auto& [group, of_group] : entries)
    std::ranges::stable_sort(of_group, {},
                             [](const Entry& entry) { return entry.change->direction; });
  return entries;
}

std::string counted(std::size_t count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// Returns the word for a change, and the verdict whose colour it takes.
std::pair<const char*, const char*> word_and_tone(const HistoryChange& change) {
  if (change.cause == Cause::unsteady) return {"unsteady", "warn"};
  if (change.cause == Cause::other || change.direction == Direction::different)
    return {"changed", "skip"};
  if (change.direction == Direction::worse) return {"worse", "fail"};
  return {"better", "pass"};
}

std::size_t cases_called(const History& history, std::string_view word) {
  return std::ranges::count_if(history.cases, [&](const CaseHistory& each) {
    return std::ranges::any_of(
        each.changes, [&](const auto& change) { return word_and_tone(change).first == word; });
  });
}

std::string extent_sentence(const History& history) {
  constexpr std::size_t date_length = 10;
  std::set<std::string> dates;
  for (const auto& run : history.runs) dates.insert(run.result.started.substr(0, date_length));
  const auto period = dates.size() == 1
                          ? "on " + *dates.begin()
                          : fmt::format("from {} to {}", *dates.begin(), *dates.rbegin());
  return fmt::format("{} of {} on {}, {}.", counted(history.runs.size(), "run"),
                     counted(history.cases.size(), "case"),
                     counted(history.groups.size(), "firmware version"), period);
}

std::string outcome_sentence(const History& history) {
  if (history.runs.size() == 1) return "One run alone can show no change.";
  std::vector<std::string> parts;
  const auto add = [&](const char* word, const char* what) {
    if (const auto count = cases_called(history, word))
      parts.push_back(fmt::format("{} {}.", counted(count, "case"), what));
  };
  add("worse", "got worse with a firmware version");
  add("better", "got better");
  add("unsteady", "had an unsteady verdict");
  add("changed", "changed in another way");
  return parts.empty() ? "No verdict or figure changed." : fmt::format("{}", fmt::join(parts, " "));
}

void set_changes(PageData& page, const char* key, const History& history, Cause cause) {
  set_list(page, key, entries_with(history, cause), [&](const auto& of_group) {
    auto made = page_object({{"firmware", history.groups[of_group.first].label}});
    set_list(made, "rows", of_group.second, [](const Entry& entry) {
      const auto [word, tone] = word_and_tone(*entry.change);
      const auto* place = entry.change->figure.empty() ? "verdicts/" : "figures/";
      return page_object({{"word", word},
                          {"tone", tone},
                          {"id", entry.of_case->id},
                          {"link", url_text(place + entry.of_case->id)},
                          {"text", entry.change->text}});
    });
    return made;
  });
}

/// The sign tells the verdicts apart for a reader who cannot see the colours.
std::string verdict_mark(const CaseResult* result, std::size_t run) {
  static const std::map<std::string, const char*> signs{
      {"pass", "✓"},  {"fail", "✗"},         {"waived", "w"},   {"warn", "!"},
      {"error", "E"}, {"inconclusive", "?"}, {"measured", "m"}, {"skip", "s"}};
  if (result == nullptr)
    return fmt::format(R"(<i class="absent" title="run {}: absent">·</i>)", run);
  const auto label = verdict_label(*result);
  const auto sign = signs.find(label);
  return fmt::format(R"(<i class="{}" title="run {}: {}">{}</i>)", name(result->verdict), run,
                     label, sign == signs.end() ? "?" : sign->second);
}

/// The cells hold only numbers and fixed words. A template would take seconds over so many.
PageData verdict_row(const History& history, const CaseHistory& each) {
  std::string cells;
  for (std::size_t group = 0; group < history.groups.size(); ++group) {
    const bool has_changed = std::ranges::any_of(each.changes, [&](const HistoryChange& change) {
      return change.group == group && change.cause == Cause::firmware;
    });
    cells += has_changed ? R"(<td class="step">)" : "<td>";
    for (const auto run : history.groups[group].runs)
      cells += verdict_mark(each.results[run], run + 1);
    cells += "</td>";
  }
  auto made = page_object({{"id", each.id}, {"link", url_text("verdicts/" + each.id)}});
  made.set("cells", cells);
  return made;
}

/// The line is the mean of each firmware's runs, and its bars are their range.
Chart figure_chart(const History& history, const CaseHistory& each, const std::string& name) {
  Chart chart{.title = name, .x_label = "firmware"};
  for (const auto& track : each.tracks) {
    Series series{.label = track.label.empty() ? "the first settings" : track.label};
    for (const auto& [group, figures] : track.figures) {
      const auto found = figures.find(name);
      if (found == figures.end() || !std::isfinite(found->second.highest())) continue;
      const auto& figure = found->second;
      if (chart.series.empty() && series.x.empty()) chart.y_unit = figure.unit;
      if (figure.unit != chart.y_unit) continue;
      series.x.push_back(static_cast<double>(group));
      series.y.push_back(figure.value);
      series.low.push_back(figure.lowest());
      series.high.push_back(figure.highest());
    }
    if (!series.x.empty()) chart.series.push_back(std::move(series));
  }
  chart.x_names.reserve(history.groups.size());
  for (const auto& group : history.groups) chart.x_names.push_back(printable(group.label));
  return chart;
}

/// A figure that never moved, or that has one firmware only, is given in words and needs no plot.
PageData figure_data(const Chart& chart, bool has_changed) {
  std::set<double> places;
  double least = chart.series.front().low.front();
  double most = least;
  for (const auto& series : chart.series) {
    places.insert(series.x.begin(), series.x.end());
    least = std::min(least, std::ranges::min(series.low));
    most = std::max(most, std::ranges::max(series.high));
  }
  const auto from = format_quantity(least, chart.y_unit);
  const auto to = format_quantity(most, chart.y_unit);
  auto made =
      page_object({{"name", chart.title},
                   {"range", from == to ? "always " + from : "from " + from + " to " + to}});
  const bool is_plotted = has_changed || (from != to && places.size() > 1);
  made.set("has_plot", PageData(is_plotted));
  if (is_plotted) made.set("svg", plot_chart(chart));
  std::size_t index = 0;
  set_list(made, "series", chart.series, [&](const Series& series) {
    return page_object({{"label", series.label}, {"class", series_class(chart, index++)}});
  });
  made.set("has_legend", PageData(chart.series.size() > 1));
  return made;
}

std::set<std::string> changed_figures(const CaseHistory& each) {
  std::set<std::string> names;
  for (const auto& change : each.changes) {
    if (!change.figure.empty()) names.insert(change.figure);
  }
  return names;
}

void set_figures(PageData& page, const History& history,
                 const std::vector<const CaseHistory*>& cases) {
  PageData list(PageData::type::list);
  for (const auto* each : cases) {
    const auto changed = changed_figures(*each);
    auto names = changed;
    for (const auto* result : each->results) {
      if (result != nullptr) names.insert(result->main_metrics.begin(), result->main_metrics.end());
    }
    std::vector<Chart> charts;
    for (const auto& name : names) {
      auto chart = figure_chart(history, *each, name);
      if (!chart.series.empty()) charts.push_back(std::move(chart));
    }
    if (charts.empty() && changed.empty()) continue;
    auto made = page_object({{"id", each->id},
                             {"link", url_text("figures/" + each->id)},
                             {"changed", fmt::format("{}", fmt::join(changed, ", "))}});
    set_list(made, "figures", charts,
             [&](const Chart& chart) { return figure_data(chart, changed.contains(chart.title)); });
    list.push_back(made);
  }
  page.set("has_measured", PageData(list.is_non_empty_list()));
  page.set("measured", list);
}

void set_runs(PageData& page, const History& history, const std::vector<std::string>& links) {
  set_list(page, "groups", history.groups, [&](const FirmwareGroup& group) {
    std::vector<std::string> devices;
    devices.reserve(group.versions.size());
    for (const auto& [device, version] : group.versions) devices.push_back(device);
    const auto whole = firmware_label(group, devices);
    auto made = page_object({{"label", group.label}, {"whole", whole == group.label ? "" : whole}});
    set_list(made, "runs", group.runs, [&](std::size_t place) {
      const auto& [file, run] = history.runs[place];
      return page_object({{"number", std::to_string(place + 1)},
                          {"started", run.started},
                          {"testbed", run.testbed},
                          {"evidence", run.evidence},
                          {"verdict", name(run.verdict())},
                          {"banner", banner(run.verdict())},
                          {"counts", verdict_counts(run)},
                          {"file", file},
                          {"link", url_text(links[place])}});
    });
    return made;
  });
}

}  // namespace

std::string encode_history(const History& history, const std::vector<std::string>& links) {
  constexpr std::size_t most_level_labels = 12;
  const auto* tone = cases_called(history, "unsteady") != 0 ? "warn" : "skip";
  if (cases_called(history, "worse") != 0) tone = "fail";
  auto page = page_object(
      {{"extent", extent_sentence(history)},
       {"outcome", outcome_sentence(history)},
       {"tone", tone},
       {"crowded", history.groups.size() > most_level_labels ? "crowded" : ""},
       {"order", history.is_by_version ? "their numbers" : "the dates of their first runs"}});
  std::set<std::string> statements;
  for (const auto& run : history.runs) statements.insert(evidence_statement(run.result));
  set_list(page, "statements", statements, [](const std::string& text) {
    return page_object({{"text", text}});
  });
  set_changes(page, "of_firmware", history, Cause::firmware);
  set_changes(page, "unsteady", history, Cause::unsteady);
  set_changes(page, "of_others", history, Cause::other);
  std::vector<const CaseHistory*> cases;
  cases.reserve(history.cases.size());
  for (const auto& each : history.cases) cases.push_back(&each);
  std::ranges::stable_sort(cases, {},
                           [](const CaseHistory* each) { return each->changes.empty(); });
  set_list(page, "cases", cases, [&](const auto* each) { return verdict_row(history, *each); });
  set_figures(page, history, cases);
  set_runs(page, history, links);
  page.set("style", report_file("report.css") + report_file("history.css"));
  return render_page("history", page);
}

std::string history_lines(const History& history) {
  constexpr std::size_t most_per_cause = 12;
  auto text = extent_sentence(history) + "\n";
  const auto add = [&](Cause cause, const char* before_label, const char* after_label) {
    std::size_t count = 0;
    for (const auto& [group, entries] : entries_with(history, cause)) {
      if (count < most_per_cause)
        text += fmt::format("\n{} {}{}:\n", before_label, history.groups[group].label, after_label);
      for (const auto& [of_case, change] : entries) {
        if (++count > most_per_cause) continue;
        text +=
            fmt::format("  {:<9}{}: {}\n", word_and_tone(*change).first, of_case->id, change->text);
      }
    }
    if (count > most_per_cause)
      text += fmt::format("  The page has {} more.\n", count - most_per_cause);
  };
  add(Cause::firmware, "Changed with", "");
  add(Cause::unsteady, "Unsteady on", "");
  add(Cause::other, "Changed at", ", but not shown to be the firmware's doing");
  return printable(text + "\n" + outcome_sentence(history) + "\n");
}

}  // namespace wireproof
