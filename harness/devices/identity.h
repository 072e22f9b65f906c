#pragma once

#include <map>
#include <string>

#include "harness/config/testbed.h"

namespace wireproof {

/// Tells one device from every other, whatever a testbed calls it. Both fields are hashes.
struct DeviceIdentity {
  /// This names the device's lock and files.
  std::string id;
  /// This covers what the testbed file says, without the values of the environment. If one file
  /// gives two declarations for a device, the file was edited, and may or may not mean the same
  /// one.
  std::string declaration;
};

/// Returns the identity of each device by its name. It contacts nothing.
std::map<std::string, DeviceIdentity> identify_devices(const Testbed& testbed);

/// Returns the folder for journals and locks. Throws InputError if there is no place for it.
std::string state_folder(const Testbed& testbed);

/// Returns the path of a device's file in the state folder; `extension` starts with a dot.
std::string device_file(const Testbed& testbed, const std::string& id, const char* extension);

/// Returns 16 hexadecimal digits that are the same in every release.
std::string stable_hash(std::string_view text);

}  // namespace wireproof
