#include "cli/leftovers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>

#include <algorithm>
#include <filesystem>

#include "cli/connect.h"
#include "cli/results_folder.h"
#include "harness/base/process.h"
#include "harness/devices/identity.h"
#include "harness/ports/dpdk_arguments.h"
#include "harness/ports/saved_interface.h"
#include "reports/text.h"

namespace wireproof {
namespace {

namespace fs = std::filesystem;

using Identities = std::map<std::string, DeviceIdentity>;

Journal open_journal(const Testbed& testbed, const Identities& identities) {
  std::map<std::string, JournalFile> files;
  for (const auto& [name, identity] : identities) {
    files[name] = {.path = device_file(testbed, identity.id, ".journal"),
                   .testbed_file = testbed.file,
                   .declaration = identity.declaration};
  }
  return Journal(std::move(files));
}

/// Returns "" for a virtual device that no other process can reach.
std::string port_identity(const PortConfig& port) {
  if (is_pci(port.dpdk)) return own_host_name() + " " + port.dpdk.substr(0, port.dpdk.find(','));
  const auto interface = kernel_interface_of(port.dpdk);
  return interface ? interface_identity(*interface) : "";
}

/// A model has no state folder, and neither has the dry run of a built-in lab.
bool has_state(const Rig& rig) { return !is_model(rig) && !rig.testbed.file.empty(); }

bool is_dry_run(const Rig& rig) { return rig.lock == nullptr; }

bool same_file(const fs::path& one, const fs::path& other) {
  std::error_code absent;
  return fs::equivalent(one, other, absent);
}

bool is_own(const Rig& rig, const fs::path& path) {
  return std::ranges::any_of(rig.testbed.devices, [&](const DeviceConfig& device) {
    return same_file(path, rig.journal.path_of(device.name));
  });
}

/// A journal of format 1 is called after its testbed.
bool has_testbed_name(const Rig& rig, const fs::path& path) {
  return path.filename() == rig.testbed.name + ".journal";
}

/// Returns the journals in the state folder that have entries, and are not known to be this
/// testbed's.
std::vector<JournalFile> other_journals(const Rig& rig) {
  std::vector<JournalFile> files;
  if (!has_state(rig)) return files;
  std::error_code absent;
  for (const auto& item : fs::directory_iterator(state_folder(rig.testbed), absent)) {
    if (item.path().extension() != ".journal" || is_own(rig, item.path())) continue;
    try {
      auto file = read_journal_file(item.path());
      if (!file.entries.empty()) files.push_back(std::move(file));
    } catch (const InputError&) {
      if (has_testbed_name(rig, item.path())) throw;
    }
  }
  return files;
}

/// Returns why the file may belong to this testbed's devices, or "" if it is another lab's.
std::string doubt_about(const JournalFile& file, const Rig& rig) {
  if (file.format == 1) {
    return has_testbed_name(rig, file.path) ? "has format 1, which does not say for which lab" : "";
  }
  if (file.testbed_file != rig.testbed.file) return "";
  const auto identities = identify_devices(rig.testbed);
  const bool is_still_declared = std::ranges::any_of(
      identities, [&](const auto& each) { return each.second.declaration == file.declaration; });
  return is_still_declared ? "" : "was written when this testbed reached the device in another way";
}

std::string entries_text(const JournalFile& file) {
  std::vector<std::string> texts;
  texts.reserve(file.entries.size());
  for (const auto& entry : file.entries) texts.push_back(entry.text());
  return fmt::format("{}", fmt::join(texts, ", "));
}

/// Throws TesterError if the run that writes the journal is still alive.
void require_abandoned(const JournalFile& file, const Testbed& testbed) {
  const fs::path path(file.path);
  const auto stem = path.stem().string();
  const std::string prefix = "device-";
  if (file.format == 2 && stem.starts_with(prefix)) {
    const TestbedLock lock(state_folder(testbed),
                           {{stem.substr(prefix.size()), "the device of " + file.path}});
  }
  const auto lock_path = fs::path(path).replace_extension(".lock");
  if (file.format != 1 || !fs::exists(lock_path)) return;
  const Descriptor lock(open(lock_path.c_str(), O_RDONLY | O_CLOEXEC), "open " + file.path);
  if (flock(lock.get(), LOCK_SH | LOCK_NB) != 0) {
    throw TesterError("another run holds the testbed: it writes " + file.path);
  }
}

/// A command of the run that wrote the journal may still act. Its receipt says so in format 2. In
/// format 1 there is none, so the command gets its whole timeout from the journal's last change.
void await_commands_of(const JournalFile& file, Rig& rig) {
  const auto& last = file.entries.back();
  auto& device = rig.devices.at(last.device);
  if (file.format != 1) {
    device.await_earlier_command();
    device.keep_receipts_in(fs::path(file.path).replace_extension(".command"));
    device.await_earlier_command();
    device.keep_receipts_in(
        fs::path(rig.journal.path_of(last.device)).replace_extension(".command"));
    return;
  }
  const bool is_link_fault = last.change == "link-down" || last.change == "black-hole";
  if (is_link_fault && !last.under_way) return;
  auto longest = device.config().command_timeout;
  if (last.change == "upgrade") longest += device.config().install_timeout;
  const auto age = fs::file_time_type::clock::now() - fs::last_write_time(file.path);
  const auto left = longest - std::chrono::duration_cast<Duration>(age);
  if (left <= 0s) return;
  say(printable(fmt::format("Waiting {} for the commands of {}\n",
                            format_duration(std::min(left, longest)), last.text())));
  rig.loop->sleep(std::min(left, longest));
}

/// Returns whether a port had been left with other settings.
bool restore_ports(const Rig& rig) {
  bool found = false;
  for (const auto& port : rig.testbed.ports) {
    const auto interface = interface_behind(port.dpdk);
    if (!interface || !SavedInterface::is_saved(*interface, state_folder(rig.testbed))) continue;
    say(printable("Giving " + *interface + " its MTU and promiscuous mode back\n"));
    found = true;
    if (!is_dry_run(rig)) SavedInterface::restore(*interface, state_folder(rig.testbed));
  }
  return found;
}

/// Names the entries that another lab left for devices with the names of this testbed's.
void mention_namesakes(const Rig& rig) {
  for (const auto& file : other_journals(rig)) {
    if (!rig.devices.contains(file.entries[0].device) || !doubt_about(file, rig).empty()) continue;
    say(printable(fmt::format("Leaving {} alone, which is for another lab's device: {} {}\n",
                              file.path, entries_text(file), file.testbed_file)));
  }
}

std::string files_with_entries(const Journal& journal) {
  std::set<std::string> paths;
  for (const auto& entry : journal.entries()) paths.insert(journal.path_of(entry.device));
  return fmt::format("{}", fmt::join(paths, " "));
}

}  // namespace

void take_testbed(Rig& rig) {
  if (is_model(rig)) return;
  const auto& testbed = rig.testbed;
  const auto identities = identify_devices(testbed);
  std::map<std::string, std::string> parts;
  for (const auto& [name, identity] : identities) parts[identity.id] = "the device " + name;
  for (const auto& port : testbed.ports) {
    const auto identity = port_identity(port);
    if (!identity.empty()) parts[stable_hash(identity)] = "the port " + port.name;
  }
  rig.lock = std::make_unique<TestbedLock>(state_folder(testbed), parts);
  rig.journal = open_journal(testbed, identities);
  for (auto& [name, device] : rig.devices) {
    device.keep_receipts_in(device_file(testbed, identities.at(name).id, ".command"));
  }
}

void read_journal(Rig& rig) {
  if (has_state(rig)) rig.journal = open_journal(rig.testbed, identify_devices(rig.testbed));
  rig.journal.detach();
}

std::vector<std::string> journals_in_doubt(const Rig& rig) {
  std::vector<std::string> sentences;
  for (const auto& file : other_journals(rig)) {
    const auto doubt = doubt_about(file, rig);
    if (doubt.empty()) continue;
    sentences.push_back(
        fmt::format("an earlier run left {}, and its journal {}; with the testbed of that run's "
                    "devices, use: wireproof restore --adopt {}",
                    entries_text(file), doubt, shell_quote(file.path)));
  }
  return sentences;
}

void adopt_journal(Rig& rig, const std::string& path) {
  if (!has_state(rig) || !fs::exists(path)) throw InputError("there is no journal at " + path);
  const auto file = read_journal_file(path);
  if (file.entries.empty() || is_own(rig, path)) return;
  for (const auto& entry : file.entries) {
    if (!rig.devices.contains(entry.device)) {
      throw InputError(
          fmt::format("{} has {}, and the testbed declares no such device", path, entry.text()));
    }
  }
  if (!is_dry_run(rig)) {
    require_abandoned(file, rig.testbed);
    await_commands_of(file, rig);
  }
  for (const auto& entry : file.entries) rig.journal.add(entry);
  if (!is_dry_run(rig)) remove_file_durably(path);
}

bool restore_lab(Rig& rig) {
  for (const auto& entry : rig.journal.entries()) {
    if (entry.change == "trial") continue;
    say(printable("Undoing " + entry.text() + ", which an earlier run left\n"));
  }
  bool found = !rig.journal.entries().empty();
  try {
    if (has_state(rig)) found = restore_ports(rig) || found;
  } catch (const TesterError& error) {
    throw RestoreError(error.what());
  }
  try {
    FaultInjector(rig.testbed, rig.devices, *rig.loop, rig.journal).restore();
  } catch (const RestoreError& error) {
    if (rig.journal.entries().empty()) throw;
    throw RestoreError(fmt::format("{}; if you put it right by hand, delete {}", error.what(),
                                   files_with_entries(rig.journal)));
  }
  mention_namesakes(rig);
  const auto doubts = journals_in_doubt(rig);
  if (doubts.empty()) return found;
  const auto text = fmt::format("{}", fmt::join(doubts, "; "));
  if (!is_dry_run(rig)) throw RestoreError(text);
  say(printable("Unless it is adopted, this stops a real run: " + text + "\n"));
  return found;
}

}  // namespace wireproof
