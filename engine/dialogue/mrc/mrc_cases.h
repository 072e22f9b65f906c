#pragma once

#include "engine/dialogue/mrc/mrc_dialogue.h"

namespace wireproof {

struct MrcCase {
  std::string id;
  std::string title;
  std::vector<Requirement> rules;
  std::function<void(MrcDialogue&)> script;
  bool needs_srv6 = false;  ///< it takes a NIC whose profile is of that mode
};
using MrcCases = std::vector<MrcCase>;

MrcCases mrc_placement_cases();
MrcCases mrc_error_cases();
MrcCases mrc_sack_cases();
MrcCases mrc_control_cases();
MrcCases mrc_sending_cases();
MrcCases mrc_resending_cases();
MrcCases mrc_window_cases();
MrcCases mrc_entropy_cases();

/// Those of every MRC dialogue and pair case, with their defaults.
Settings mrc_settings();
/// Throws InputError.
MrcDialogueSettings read_mrc_settings(const Settings& overrides);
/// Throws InputError for a bad setting.
Case make_case(const MrcCase& test, const Settings& overrides);

}  // namespace wireproof
