#include "harness/devices/journal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace wireproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JournalEntry, change, device, interface, before,
                                                links, under_way, variables, sequence)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JournalFile, format, testbed_file, declaration,
                                                entries)

namespace {

using Json = nlohmann::json;

constexpr std::size_t largest_journal = 16 << 20;

}  // namespace

std::string JournalEntry::text() const {
  return change + " on " + device + (interface.empty() ? "" : " " + interface);
}

JournalFile read_journal_file(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return {.path = path};
  try {
    const auto json = Json::parse(read_file(path, largest_journal));
    if (json.at("format") != 1 && json.at("format") != 2) {
      throw InputError(path + ": this release reads journals of the formats 1 and 2");
    }
    auto file = json.get<JournalFile>();
    json.at("entries").get_to(file.entries);
    file.path = path;
    return file;
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: the journal is damaged; check the lab, then delete it: {}",
                                 path, error.what()));
  }
}

void write_journal_file(const JournalFile& file) {
  if (file.entries.empty()) {
    remove_file_durably(file.path);
    return;
  }
  const auto text = Json(file).dump(1, ' ', false, Json::error_handler_t::replace);
  write_file_durably(file.path, text + "\n");
}

Journal::Journal(std::map<std::string, JournalFile> files) : files_(std::move(files)) {
  for (const auto& [device, file] : files_) {
    for (auto entry : read_journal_file(file.path).entries) {
      entry.device = device;  // The testbed may have renamed it since.
      entries_.push_back(std::move(entry));
    }
  }
  std::ranges::stable_sort(entries_, {}, &JournalEntry::sequence);
}

std::string Journal::path_of(const std::string& device) const {
  const auto file = files_.find(device);
  return file == files_.end() ? "" : file->second.path;
}

void Journal::add(JournalEntry entry) {
  entry.sequence = entries_.empty() ? 1 : entries_.back().sequence + 1;
  auto more = entries_;
  std::erase(more, entry);
  more.push_back(entry);
  store(entry.device, std::move(more));
}

void Journal::remove(const JournalEntry& entry) {
  auto fewer = entries_;
  if (std::erase(fewer, entry) != 0) store(entry.device, std::move(fewer));
}

void Journal::store(const std::string& device, std::vector<JournalEntry> entries) {
  if (!is_detached_ && files_.contains(device)) {
    auto file = files_.at(device);
    std::ranges::copy_if(entries, std::back_inserter(file.entries),
                         [&](const JournalEntry& entry) { return entry.device == device; });
    write_journal_file(file);
  }
  entries_ = std::move(entries);
}

}  // namespace wireproof
