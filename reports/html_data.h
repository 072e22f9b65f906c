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
  parent.set(key, list);
  parent.set("has_" + key, PageData(!items.empty()));
}

/// For a path or a fragment. A capture's name, and so its case's id, can hold any character.
std::string url_text(std::string_view text);

/// Adds the lists `specifications` and `devices`.
void set_coverage(PageData& page, const RunResult& run);
void set_devices(PageData& page, const RunResult& run);

/// Adds the matrix of a case's pairs: the lists `receivers` and `senders`, and `has_bad_pairs`.
void set_pairs(PageData& parent, const CaseResult& result);

}  // namespace wireproof
