#pragma once

#include <string>
#include <vector>

#include "harness/run/rig.h"

namespace wireproof {

// These deal with what an earlier run left in the state folder.

/// Takes the lock on the testbed's devices and ports, and reads their journal. Throws TesterError
/// if another run holds one of them.
void take_testbed(Rig& rig);

/// Takes the lock on this host's ports alone, for a worker. Throws as `take_testbed` does.
void take_own_ports(Rig& rig);

/// Reads the journal for a dry run, which takes no lock and writes nothing.
void read_journal(Rig& rig);

/// Returns a sentence for each journal that may belong to this testbed's devices, and may as well
/// belong to another lab's. Only the operator can tell.
std::vector<std::string> journals_in_doubt(const Rig& rig);

/// Moves the entries of the journal at `path` to the testbed's devices of the same names.
void adopt_journal(Rig& rig, const std::string& path);

/// Makes sure that the journal is this lab's, before anything is added to it or undone. One that
/// another testbed file wrote, or that has format 1, is taken over if the devices' state confirms
/// it. Throws RestoreError for one of another file that is not confirmed.
void claim_journals(Rig& rig);

enum class Restored { nothing, confirmed, unconfirmed };

/// Waits for the commands that may still act, undoes what the journal holds, gives the tester's
/// ports their settings back, and says so. Throws RestoreError.
Restored restore_lab(Rig& rig);

}  // namespace wireproof
