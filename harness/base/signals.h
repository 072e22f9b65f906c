#pragma once

namespace wireproof {

/// From here on SIGINT, SIGTERM and SIGHUP ask the run to stop, so that faults can be undone.
void catch_stop_signals();

/// Throws Interrupted for the first stop signal only, so that a second cannot cut an undo short.
void throw_if_interrupted();

/// For a destructor that has caught Interrupted: the next wait throws it again.
void interrupt_again();

}  // namespace wireproof
