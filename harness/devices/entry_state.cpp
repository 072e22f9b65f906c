#include "harness/devices/entry_state.h"

#include <algorithm>

namespace wireproof {
namespace {

bool is_of_firmware(const JournalEntry& entry) {
  return entry.change == "upgrade" || entry.change == "trial" || entry.change == "rollback";
}

bool has_same_boot(const JournalEntry& entry, Device& device) {
  const auto noted = entry.variables.find(noted_boot_id);
  auto then = noted == entry.variables.end() ? "" : noted->second;
  if (entry.change == "restart" || entry.change == "power-off") then = entry.before;
  return !then.empty() && boot_id_if_known(device) == then;
}

bool is_still_in_force(const JournalEntry& entry, Device& device) {
  if (entry.change == "link-down") return device.link_up(entry.interface) == false;
  if (entry.change == "black-hole")
    return device.ask({"black-hole-state", {entry.interface}}, "on", "off") == true;
  if (entry.change == "power-off") return device.ask({"power-state"}, "on", "off") == false;
  if (entry.change != "configuration") return false;
  return device.ask({"state-" + entry.before, {}, entry.variables}, "on", "off") == true;
}

}  // namespace

std::string boot_id_if_known(Device& device) {
  try {
    return device.has("boot-id") ? device.run({"boot-id"}) : "";
  } catch (const TesterError&) {
    return "";
  }
}

bool state_confirms(const std::vector<JournalEntry>& entries, Devices& devices) {
  const auto is_declared = [&](const JournalEntry& entry) {
    return devices.contains(entry.device);
  };
  if (!std::ranges::all_of(entries, is_declared)) return false;
  const bool needs_boot_id = std::ranges::any_of(entries, is_of_firmware);
  return std::ranges::any_of(entries, [&](const JournalEntry& entry) {
    auto& device = devices.at(entry.device);
    try {
      return has_same_boot(entry, device) || (!needs_boot_id && is_still_in_force(entry, device));
    } catch (const TesterError&) {
      return false;
    }
  });
}

std::string why_undo_is_unconfirmed(const JournalEntry& entry, const Device& device) {
  if (entry.change == "configuration" && !device.has("state-" + entry.before))
    return "its 'undo' script succeeded, and there is no 'state' script to show that it is gone";
  if ((entry.change == "upgrade" || entry.change == "rollback") && !device.has("next-version"))
    return "there is no 'next-version' command to show which version boots next";
  if (entry.change == "link-down" && entry.before == "unknown")
    return "no end of the link reported its state";
  return "";
}

}  // namespace wireproof
