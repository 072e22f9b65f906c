#include <fmt/core.h>

#include "cli/connect.h"
#include "cli/results_folder.h"
#include "harness/base/nearest.h"
#include "harness/run/inventory.h"
#include "reports/text.h"

namespace wireproof {
namespace {

void open_devices(Rig& rig, const TestbedArguments& arguments) {
  if (arguments.dry_run) return connect_rehearsal(rig, arguments);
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

int change_firmware(Rig& rig, const FirmwareArguments& arguments) {
  const auto& [testbed, action, name, image, version, restart] = arguments;
  open_devices(rig, testbed);
  const auto& config = rig.testbed.device(name);
  auto& device = rig.devices.at(config.name);
  FaultInjector faults(rig.testbed, rig.devices, *rig.loop, rig.journal);
  device.require("upgrade", {action, "version"});
  if (action == "activate") device.require("upgrade", {"rollback"});
  if (action != "install") faults.require_restart(config, restart);
  if (action == "rollback") {
    // First, since what could not be undone may be the new firmware's doing.
    faults.roll_back(config, version, restart);
  }
  restore_lab(rig);
  try {
    if (action == "install") device.run({action, {}, {{"image", image}, {"version", version}}});
    if (action == "activate") faults.activate(config, version, restart);
  } catch (const std::runtime_error& error) {
    say(printable(fmt::format("{} failed: {}\n", action, error.what())));
    faults.undo_all();
    return 3;
  }
  const auto running = device.tell("version");
  if (!testbed.dry_run) say(printable(fmt::format("{} runs {}\n", config.name, running)));
  return action == "install" || matches(running, version) ? 0 : 1;
}

}  // namespace

int restore_command(const TestbedArguments& arguments) {
  require_testbed_settings(arguments);
  auto rig = load_rig(arguments);
  open_devices(rig, arguments);
  const bool was_clean = rig.journal.entries().empty();
  restore_lab(rig);
  if (arguments.dry_run) {
    say("This was a dry run: nothing was sent.\n");
  } else {
    say(printable(was_clean ? "Nothing to undo in " + rig.journal.path() + "\n" : "Restored\n"));
  }
  return 0;
}

int firmware_command(const FirmwareArguments& arguments) {
  require_testbed_settings(arguments.testbed);
  auto rig = load_rig(arguments.testbed);
  return as_asked([&] {
    rig.testbed.device(arguments.device);
    return arguments.action == "version" ? show_version(rig, arguments)
                                         : change_firmware(rig, arguments);
  });
}

}  // namespace wireproof
