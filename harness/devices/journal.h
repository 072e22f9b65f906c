#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace wireproof {

/// A change to the lab that has to be undone. It holds names only: the commands, and so the
/// secrets, come from the testbed file.
struct JournalEntry {
  /// One of link-down, black-hole, restart, power-off, upgrade, rollback and configuration.
  std::string change;
  std::string device;
  std::string interface;
  std::string before;  ///< the link's state, the boot id, the version, or the kind of configuration
  std::vector<std::string> links;  ///< the links that were up before a restart
  bool under_way = false;          ///< the change was ordered, and has not been seen to happen yet
  std::map<std::string, std::string> variables;
  std::uint64_t sequence = 0;  ///< orders the entries of several devices; the journal sets it

  /// "link-down on leaf1 swp1"
  std::string text() const;
  bool operator==(const JournalEntry& other) const {
    return change == other.change && device == other.device && interface == other.interface;
  }
};

/// What one file of the state folder holds.
struct JournalFile {
  std::string path;
  int format = 2;  ///< format 1 covers a whole testbed, and has nothing but entries
  std::string testbed_file;
  std::string declaration;  ///< see DeviceIdentity
  std::vector<JournalEntry> entries;
};

/// A file that does not exist has no entries. Throws InputError if the file is damaged.
JournalFile read_journal_file(const std::string& path);
/// A journal without entries is deleted. Throws TesterError.
void write_journal_file(const JournalFile& file);

/// The changes in force on a testbed's devices, oldest first. Each device has a file of its own, so
/// any testbed that declares the device finds its entries, and no other testbed does.
class Journal {
 public:
  /// This journal is kept in memory alone.
  Journal() = default;
  /// Reads what earlier runs left in `files`, which gives the file of each device by its name.
  explicit Journal(std::map<std::string, JournalFile> files);

  const std::vector<JournalEntry>& entries() const { return entries_; }
  /// Returns the file of a device, or "" if the journal is kept in memory.
  std::string path_of(const std::string& device) const;

  // Each is on disk when it returns, and throws TesterError if the file cannot be written.
  /// An entry for the same change is replaced.
  void add(JournalEntry entry);
  void remove(const JournalEntry& entry);

  /// From here on the files are left as they are.
  void detach() { is_detached_ = true; }

 private:
  void store(const std::string& device, std::vector<JournalEntry> entries);

  std::map<std::string, JournalFile> files_;
  std::vector<JournalEntry> entries_;
  bool is_detached_ = false;
};

}  // namespace wireproof
