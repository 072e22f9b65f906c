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
};

struct Gate {
  std::string evidence;
  std::vector<std::string> requirements;  ///< ids
  std::vector<std::string> cases;
  std::vector<std::string> no_warnings;         ///< ids
  std::map<std::string, std::string> firmware;  ///< a pattern for each device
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

/// Marks the failures that are waived on the day `today`, and adds the gate's checks to the run in
/// place of those of an earlier gate.
void apply_gate(const Gate& gate, const std::string& today, RunResult& run);

}  // namespace wireproof
