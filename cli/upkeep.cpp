#include <fmt/core.h>

#include <algorithm>

#include "cli/connect.h"
#include "cli/results_folder.h"
#include "harness/base/nearest.h"
#include "harness/devices/entry_state.h"
#include "harness/devices/firmware.h"
#include "harness/run/inventory.h"
#include "reports/text.h"

namespace wireproof {
namespace {

void open_devices(Rig& rig, const TestbedArguments& arguments) {
  if (arguments.dry_run) {
    connect_rehearsal(rig, arguments);
    return;
  }
  connect_devices(rig, arguments);
  take_testbed(rig);
}

/// A role or command that is missing is the user's to supply, since they asked for this action.
template <class Action>
auto as_asked(Action action) {
  try {
    return action();
  } catch (const Unsupported& error) {
    throw InputError(error.what());
  }
}

int show_version(Rig& rig, const FirmwareArguments& arguments) {
  connect_devices(rig, arguments.testbed);
  const auto record = identify(rig, rig.testbed.device(arguments.device));
  if (record.firmware.empty()) throw InputError(record.name + " reports no version");
  say(printable(record.firmware + "\n"));
  return 0;
}

JournalEntry trial_of(const DeviceConfig& device) {
  return {.change = "trial", .device = device.name};
}

/// After several trials, the version to go back to is the one before the first.
void begin_trial(Rig& rig, Device& device, const std::string& restart_kind) {
  auto trial = trial_of(device.config());
  if (std::ranges::count(rig.journal.entries(), trial) != 0) return;
  trial.before = device.tell("version");
  trial.variables = {{"restart", restart_kind}, {noted_boot_id, boot_id_if_known(device)}};
  if (trial.before.empty()) throw TesterError(trial.device + ": 'version' printed nothing");
  rig.journal.add(trial);
}

/// Turns each trial into an upgrade that is to be undone, in the same place among the entries.
void fail_trials(Journal& journal) {
  const auto entries = journal.entries();
  std::vector<JournalEntry> replaced;
  for (const auto& entry : entries) {
    if (entry.change == "trial") {
      auto& upgrade = replaced.emplace_back(entry);
      upgrade.change = "upgrade";
      journal.add(upgrade);
      journal.remove(entry);
    } else if (!replaced.empty() && std::ranges::count(replaced, entry) == 0) {
      journal.add(entry);
    }
  }
}

int keep_firmware(Rig& rig, const FirmwareArguments& arguments) {
  open_devices(rig, arguments.testbed);
  const auto& config = rig.testbed.device(arguments.device);
  restore_lab(rig);
  const auto running = identify(rig, config).firmware;
  rig.journal.remove(trial_of(config));
  say(printable(fmt::format("{} keeps {}\n", config.name, running)));
  return 0;
}

int change_firmware(Rig& rig, const FirmwareArguments& arguments) {
  const auto& [testbed, action, name, image, version, restart, is_trial] = arguments;
  if (version.find("***") != std::string::npos) {
    throw InputError("--to holds ***, which stands for a masked secret; give the whole version");
  }
  open_devices(rig, testbed);
  const auto& config = rig.testbed.device(name);
  auto& device = rig.devices.at(config.name);
  FaultInjector faults(rig.testbed, rig.devices, *rig.loop, rig.journal);
  device.require("upgrade", {action, "version"});
  if (action == "activate") device.require("upgrade", {"rollback"});
  if (action != "install") faults.require_restart(config, restart);
  // A rollback comes first, since what could not be undone may be the new firmware's doing.
  if (action == "rollback") {
    claim_journals(rig);
  } else {
    restore_lab(rig);
  }
  if (is_trial) {
    begin_trial(rig, device, restart);
    note_new_version(rig.journal, trial_of(config), version);
  }
  try {
    if (action == "install") faults.install(config, image, version);
    if (action == "activate") faults.activate(config, version, restart);
    if (action == "rollback") faults.roll_back(config, version, restart);
  } catch (const std::runtime_error& error) {
    say(printable(fmt::format("{} failed: {}\n", action, error.what())));
    faults.undo_all();
    return 3;
  }
  if (action == "rollback") {
    rig.journal.remove(trial_of(config));
    restore_lab(rig);
  }
  const auto running = device.tell("version");
  // The device may call the image something else, or have fallen back to another one.
  if (is_trial && action != "rollback") note_new_version(rig.journal, trial_of(config), running);
  if (!testbed.dry_run) say(printable(fmt::format("{} runs {}\n", config.name, running)));
  return action == "install" || matches(running, version) ? 0 : 1;
}

}  // namespace

int restore_command(const TestbedArguments& arguments, const std::vector<std::string>& journals) {
  require_testbed_settings(arguments);
  auto rig = load_rig(arguments);
  open_devices(rig, arguments);
  for (const auto& path : journals) adopt_journal(rig, path);
  claim_journals(rig);
  fail_trials(rig.journal);
  const auto restored = restore_lab(rig);
  if (arguments.dry_run) {
    say("This was a dry run: nothing was sent.\n");
  } else if (restored == Restored::nothing) {
    say("Nothing to undo on the devices and ports of this testbed\n");
  } else {
    say(restored == Restored::confirmed ? "Restored\n"
                                        : "Undone, but not all of it is confirmed\n");
  }
  return 0;
}

int firmware_command(const FirmwareArguments& arguments) {
  require_testbed_settings(arguments.testbed);
  auto rig = load_rig(arguments.testbed);
  return as_asked([&] {
    rig.testbed.device(arguments.device);
    if (arguments.action == "version") return show_version(rig, arguments);
    if (arguments.action == "keep") return keep_firmware(rig, arguments);
    return change_firmware(rig, arguments);
  });
}

}  // namespace wireproof
