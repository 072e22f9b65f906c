#pragma once

#include <string>
#include <vector>

#include "harness/run/rig.h"

namespace wireproof {

// These deal with what an earlier run left in the state folder.

/// Takes the lock on the testbed's devices and ports, and reads their journal. Throws TesterError
/// if another run holds one of them.
void take_testbed(Rig& rig);

/// Reads the journal for a dry run, which takes no lock and writes nothing.
void read_journal(Rig& rig);

/// Returns a sentence for each journal that may belong to this testbed's devices, and may as well
/// belong to another lab's. Only the operator can tell.
std::vector<std::string> journals_in_doubt(const Rig& rig);

/// Moves the entries of the journal at `path` to the testbed's devices of the same names.
void adopt_journal(Rig& rig, const std::string& path);

/// Waits for the commands that may still act, undoes what the journal holds, gives the tester's
/// ports their settings back, and says so. Returns whether there was anything to do. Throws
/// RestoreError.
bool restore_lab(Rig& rig);

}  // namespace wireproof
