#include "harness/devices/identity.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "harness/base/errors.h"
#include "harness/config/device_target.h"

namespace wireproof {
namespace {

namespace fs = std::filesystem;

/// These describe a login session, and differ between two jobs on one lab.
constexpr std::array session_variables{"TMPDIR", "HOME", "PWD", "PATH", "USER", "SSH_AUTH_SOCK"};

/// A device without commands of its own is known by whatever else acts on it.
DeviceTarget target_of(const DeviceConfig& device, const Testbed& testbed) {
  auto target = device.target;
  if (!target.words.empty()) return target;
  if (device.redfish) return {.words = {device.redfish->url, device.redfish->system}};
  if (device.power_hook) add_hook(target, *device.power_hook, device.name);
  for (const auto& link : testbed.links) {
    if (link.hook && link.ends[0].device == device.name) add_hook(target, *link.hook, device.name);
  }
  if (device.nic && !(device.nic->agent.empty() && device.nic->serial.empty())) {
    add_local_command(target, device.nic->agent);
    target.words.insert(
        fmt::format("{} {} {}", device.nic->serial, device.nic->device, device.nic->port));
  }
  if (device.portals) add_local_command(target, device.portals->agent);
  if (target.words.empty()) target.words = {testbed.file, device.name};
  return target;
}

/// Returns the variables of the environment that the device's local scripts read. A secret is left
/// out, since a new password makes no new device.
std::map<std::string, std::string> environment_of(const DeviceConfig& device,
                                                  const DeviceTarget& target) {
  auto names = variables_in(target.local_text);
  for (const auto* name : session_variables) names.erase(name);
  for (const auto& [name, source] : device.scripts.secrets) {
    names.erase(name);
    names.erase(source.variable);
  }
  std::map<std::string, std::string> values;
  for (const auto& name : names) {
    if (const char* value = std::getenv(name.c_str())) values[name] = value;
  }
  return values;
}

/// Returns whether a word of the script names a file from the working folder.
bool names_relative_file(const std::string& script) {
  constexpr const char* separators = " \t\n\"'<>|&;()=`";
  for (auto start = script.find_first_not_of(separators); start != std::string::npos;) {
    const auto end = script.find_first_of(separators, start);
    const fs::path word = script.substr(start, end - start);
    std::error_code absent;
    if (word.is_relative() && fs::is_regular_file(word, absent)) return true;
    start = script.find_first_not_of(separators, end);
  }
  return false;
}

DeviceIdentity identify(const DeviceConfig& device, const DeviceTarget& target,
                        const Testbed& testbed) {
  auto declared = fmt::format("{}", fmt::join(target.words, "\n"));
  std::string values;
  for (const auto& [name, value] : environment_of(device, target)) {
    declared += "\n$" + name;
    values += "\n" + value;
  }
  const auto anywhere = stable_hash(declared + values);
  const auto here = stable_hash(declared + values + "\n" + fs::current_path().string());
  // A fault may itself make or delete the file that a script names, so a journal has the last word.
  for (const auto& id : {here, anywhere}) {
    std::error_code absent;
    if (fs::exists(device_file(testbed, id, ".journal"), absent)) {
      return {.id = id, .declaration = stable_hash(declared)};
    }
  }
  return {.id = names_relative_file(target.local_text) ? here : anywhere,
          .declaration = stable_hash(declared)};
}

}  // namespace

std::map<std::string, DeviceIdentity> identify_devices(const Testbed& testbed) {
  std::map<std::set<std::string>, int> declarations;
  for (const auto& device : testbed.devices) ++declarations[target_of(device, testbed).words];
  std::map<std::string, DeviceIdentity> identities;
  for (const auto& device : testbed.devices) {
    auto target = target_of(device, testbed);
    // Only their names tell apart two devices that one testbed reaches in the same way.
    if (declarations[target.words] > 1) target.words.insert("device " + device.name);
    identities[device.name] = identify(device, target, testbed);
  }
  return identities;
}

std::string state_folder(const Testbed& testbed) {
  if (!testbed.tester.state_folder.empty()) return testbed.tester.state_folder;
  for (const auto& [variable, below] : {std::pair{"WIREPROOF_STATE", ""},
                                        {"XDG_STATE_HOME", "wireproof"},
                                        {"HOME", ".local/state/wireproof"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  throw InputError("HOME is not set; name a folder for the undo journal in tester.state-folder");
}

std::string device_file(const Testbed& testbed, const std::string& id, const char* extension) {
  return fs::path(state_folder(testbed)) / ("device-" + id + extension);
}

std::string stable_hash(std::string_view text) {
  // This is FNV-1a with 64 bits.
  constexpr std::uint64_t offset_basis = 0xcbf29ce484222325;
  constexpr std::uint64_t prime = 0x100000001b3;
  auto hash = offset_basis;
  for (const unsigned char byte : text) hash = (hash ^ byte) * prime;
  return fmt::format("{:016x}", hash);
}

}  // namespace wireproof
