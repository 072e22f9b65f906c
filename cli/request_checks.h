#pragma once

#include "cli/selection.h"

namespace wireproof {

/// Returns the limits to which `--set` gives a value, less those that the testbed file itself uses.
std::vector<Node> limits_given(const std::vector<std::string>& assignments,
                               const std::set<std::string>& testbed_settings = {});

/// Throws InputError for a limit that no selected case uses.
void require_limits_used(const std::vector<Node>& limits, const Selection& selection);

/// Returns an `inconclusive` check for each thing that was asked for and not done: a case that was
/// named in full and not judged, a limit that no figure was held to, and a role that is misspelt.
std::vector<RunCheck> check_request(const Selection& selection, const std::vector<Node>& limits,
                                    const Testbed& testbed, const RunResult& run);

/// Returns an `inconclusive` check for each file of `check` in which nothing was judged, if the
/// other files would let that pass.
std::vector<RunCheck> check_named_files(const RunResult& run);

/// Returns a check that names the declared ports which no case used, if there are any. It has no
/// say in the run's verdict.
std::optional<RunCheck> check_ports_used(const Rig& rig);

}  // namespace wireproof
