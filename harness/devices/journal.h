#pragma once

#include <map>
#include <string>
#include <vector>

namespace wireproof {

/// A change to the lab that has to be undone. It holds names only: the commands, and so the
/// secrets, come from the testbed file.
struct JournalEntry {
  std::string change;  ///< link-down, black-hole, restart, power-off, upgrade or configuration
  std::string device;
  std::string interface;
  std::string before;  ///< the link's state, the boot id, the version, or the kind of configuration
  std::vector<std::string> links;  ///< that were up before a restart
  bool under_way = false;          ///< its command has not returned, and may yet act
  std::map<std::string, std::string> variables;

  /// "link-down on leaf1 swp1"
  std::string text() const;
  bool operator==(const JournalEntry& other) const {
    return change == other.change && device == other.device && interface == other.interface;
  }
};

/// The changes in force, oldest first. With a file, each is on disk when `add` returns.
class Journal {
 public:
  /// One that is kept in memory alone.
  Journal() = default;
  /// Reads what an earlier run left. Throws InputError if the file is damaged.
  explicit Journal(std::string path);

  const std::string& path() const { return path_; }
  const std::vector<JournalEntry>& entries() const { return entries_; }

  // Each throws TesterError if the file cannot be written.
  /// It replaces an entry for the same change.
  void add(const JournalEntry& entry);
  void remove(const JournalEntry& entry);

  /// From here on the file is left as it is.
  void detach() { path_.clear(); }

 private:
  void store(std::vector<JournalEntry> entries);

  std::string path_;
  std::vector<JournalEntry> entries_;
};

}  // namespace wireproof
