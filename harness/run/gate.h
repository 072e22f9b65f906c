#pragma once

#include "harness/config/node.h"
#include "harness/results/results.h"

namespace wireproof {

// The fields are described in config/yang/wireproof-gate.yang.

struct Tolerance {
  std::string test;
  std::string metric;
  double share = 0;
  double margin = 0;  ///< seconds
};

struct Waiver {
  std::string requirement;
  std::string test;
  std::string model;
  std::string from;
  std::string to;
  std::string reason;
  std::string expires;  ///< YYYY-MM-DD
  std::string device;
  /// It is the worst figure that the waiver covers. A plain number has no unit.
  std::optional<Metric> ceiling;
};

/// One entry of `no-warnings`.
struct NoWarnings {
  std::string pattern;
  std::vector<std::string> requirements;  ///< These are the ids that match the pattern.
};

struct Gate {
  std::string evidence;
  std::vector<std::string> requirements;  ///< ids
  std::vector<std::string> cases;
  std::vector<NoWarnings> no_warnings;
  /// A device's version must match each of its patterns.
  std::map<std::string, std::vector<std::string>> firmware;
  std::vector<Tolerance> tolerances;
  std::vector<Waiver> waivers;
  std::vector<std::string>
      built_in_cases;  ///< which `cases` may name, though a run has left them out
};

/// Whether `pattern` names the case, or a suite that it is in.
bool names_case(const std::string& pattern, const std::string& id);

/// Throws InputError.
Gate read_gate(const Node& document);

/// Whether `version` is from `from` to `to`. Numbers compare as numbers, and `to` takes in the
/// versions that it is the start of: 4.2 takes in 4.2.9, and not 4.20.
bool version_within(const std::string& version, const std::string& from, const std::string& to);

/// A check for each device whose firmware the gate names.
std::vector<RunCheck> check_firmware(const Gate& gate, const RunResult& run);

/// Marks the breaches that are waived on the day `today`, in place of those of an earlier gate, and
/// returns a check for each waiver. `baseline` may be null.
std::vector<RunCheck> apply_waivers(const Gate& gate, const std::string& today,
                                    const RunResult* baseline, RunResult& run);

/// Applies the waivers, and adds the gate's checks to the run in place of those of an earlier gate.
void apply_gate(const Gate& gate, const std::string& today, const RunResult* baseline,
                RunResult& run);

}  // namespace wireproof
