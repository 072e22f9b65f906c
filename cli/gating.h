#pragma once

#include "cli/commands.h"
#include "harness/run/gate.h"

namespace wireproof {

/// The gate file and the baseline of a command line.
class Gating {
 public:
  /// Reads both, so that a mistake in them is found before anything runs. Throws InputError.
  explicit Gating(const GateArguments& arguments);

  const Gate& gate() const { return gate_; }
  /// Throws InputError if the gate file and --expect-firmware ask for versions that exclude each
  /// other. A dry run tells this before an image is installed for nothing.
  void require_firmware_can_match() const;
  /// Adds the checks of both to a run that has ended.
  void judge(RunResult& run) const;

 private:
  Gate gate_;
  std::optional<RunResult> baseline_;
};

}  // namespace wireproof
