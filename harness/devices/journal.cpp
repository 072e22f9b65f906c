#include "harness/devices/journal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "harness/base/errors.h"
#include "harness/base/files.h"

namespace wireproof {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JournalEntry, change, device, interface, before,
                                                links, under_way, variables)

namespace {

using Json = nlohmann::json;

constexpr int format = 1;
constexpr std::size_t largest_journal = 1 << 20;

}  // namespace

std::string JournalEntry::text() const {
  return change + " on " + device + (interface.empty() ? "" : " " + interface);
}

Journal::Journal(std::string path) : path_(std::move(path)) {
  if (access(path_.c_str(), F_OK) != 0 && errno == ENOENT) return;
  try {
    const auto json = Json::parse(read_file(path_, largest_journal));
    if (json.at("format") != format) {
      throw InputError(fmt::format("{}: this release reads journals of format {}", path_, format));
    }
    json.at("entries").get_to(entries_);
  } catch (const Json::exception& error) {
    throw InputError(fmt::format("{}: the journal is damaged; check the lab, then delete it: {}",
                                 path_, error.what()));
  }
}

void Journal::add(const JournalEntry& entry) {
  auto more = entries_;
  std::erase(more, entry);
  more.push_back(entry);
  store(std::move(more));
}

void Journal::remove(const JournalEntry& entry) {
  auto fewer = entries_;
  std::erase(fewer, entry);
  store(std::move(fewer));
}

void Journal::store(std::vector<JournalEntry> entries) {
  if (!path_.empty()) {
    const Json json{{"format", format}, {"entries", entries}};
    write_file_durably(path_, json.dump(1, ' ', false, Json::error_handler_t::replace) + "\n");
  }
  entries_ = std::move(entries);
}

}  // namespace wireproof
