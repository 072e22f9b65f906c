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
  /// Adds the checks of both to a run that has ended.
  void judge(RunResult& run) const;

 private:
  Gate gate_;
  std::optional<RunResult> baseline_;
};

}  // namespace wireproof
