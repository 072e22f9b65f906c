#pragma once

#include <string>
#include <vector>

#include "harness/devices/device.h"
#include "harness/devices/journal.h"

namespace wireproof {

// These hold the entries of a journal against what the devices report. They change no device.

/// An upgrade or a trial keeps the device's boot id in the variable of this name.
inline constexpr const char* noted_boot_id = "boot-id";

/// Returns the device's boot id, or "" if it cannot tell.
std::string boot_id_if_known(Device& device);

/// Returns whether the present state of the devices shows that the entries were written for them.
/// A boot id shows that. So does a fault that is still in force, unless firmware is to be rolled
/// back. A version never does, since many labs run the same one.
bool state_confirms(const std::vector<JournalEntry>& entries, Devices& devices);

/// Returns why nothing can show that the entry's undo has worked, or "" if something can.
std::string why_undo_is_unconfirmed(const JournalEntry& entry, const Device& device);

}  // namespace wireproof
