#pragma once

#include <kainjow/mustache.hpp>

#include "harness/results/results.h"

namespace wireproof {

using PageData = kainjow::mustache::data;

/// The template escapes each text. With each KEY goes has_KEY.
PageData page_object(std::initializer_list<std::pair<const char*, std::string_view>> texts);

template <class Items, class Make>
void set_list(PageData& parent, const std::string& key, const Items& items, Make make) {
  PageData list(PageData::type::list);
  for (const auto& item : items) list.push_back(make(item));
  parent[key] = std::move(list);  // `set` would copy the list twice.
  parent.set("has_" + key, PageData(!items.empty()));
}

/// For a path or a fragment. A capture's name, and so its case's id, can hold any character.
std::string url_text(std::string_view text);

/// Has `file`, and `file_url` only if the file lies below the results folder. Stored results may
/// come from anywhere, so they must not lead the reader elsewhere.
PageData file_data(const std::string& file);

/// Returns the page, with the facts of its first screen.
PageData summary_data(const RunResult& run);
/// Adds the checks of the gate, the baseline and the lab.
void set_checks(PageData& page, const RunResult& run);
/// Adds the list `specifications`.
void set_coverage(PageData& page, const RunResult& run);
/// Adds the `drawing` of the whole run, and the lists `devices` and `logs`.
void set_testbed(PageData& page, const RunResult& run);

/// Returns a case's entry in the list of cases.
PageData case_data(const CaseResult& result, const RunResult& run);
/// Returns the box of a case that needs attention.
PageData problem_data(const CaseResult& result, const RunResult& run);
bool has_bad_earlier_try(const CaseResult& result);

/// Each adds the list `findings`: all of them, or only those that object, with their ladders.
void set_findings(PageData& parent, const CaseResult& result, const RunResult& run);
void set_objections(PageData& parent, const CaseResult& result, const RunResult& run);
/// Adds a `drawing` of the testbed, if the case faulted or blames a part of it.
void set_drawing(PageData& parent, const CaseResult& result, const RunResult& run);
/// Adds the list `charts`.
void set_charts(PageData& parent, const std::vector<Chart>& charts);

/// Adds the matrix of a case's pairs as the lists `receivers` and `senders`, or for very many ports
/// the list `worst_pairs`.
void set_pairs(PageData& parent, const CaseResult& result);
/// Does the same if a pair failed among more than two ports, and sets `has_bad_pairs`.
void set_bad_pairs(PageData& parent, const CaseResult& result);

/// A case counts the packets of its steady traffic, and each fault counts its own. If the case has
/// faults, this returns a name for a figure of the case that says so.
std::string name_beside_faults(const std::string& figure, const CaseResult& result);

}  // namespace wireproof
