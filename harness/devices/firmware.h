#pragma once

#include <string>

#include "harness/devices/device.h"
#include "harness/devices/journal.h"

namespace wireproof {

/// Adds `version` to those that the journal's entry for this upgrade or trial may have put on the
/// device.
void note_new_version(Journal& journal, const JournalEntry& upgrade, const std::string& version);

/// Returns why the upgrade that an earlier run left must not be rolled back, or "" if it may be.
/// Someone else has changed a device that runs a version of which the entry knows nothing.
std::string objection_to_rollback(Device& device, const JournalEntry& upgrade);

/// A device may accept an activation, and act on it later. This waits for that, up to the command
/// timeout, so that it cannot come after the rollback.
void await_activation(Device& device, Loop& loop, const JournalEntry& upgrade);

}  // namespace wireproof
