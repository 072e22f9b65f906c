#pragma once

#include "engine/dialogue/mrc/to_responder.h"
#include "engine/dialogue/roce/roce_dialogue.h"
#include "engine/python/script_faults.h"

namespace wireproof {

/// A case that is written in Python.
struct Script {
  std::string id;
  std::string title;
  std::string source;
  std::string path;
  /// A user's script lists none, and reports all that it judges.
  std::vector<Requirement> requirements;
};

Recipe script_recipe(const Script& script);

/// The fixture of a Python case. It takes up a NIC or a port when the script first asks for it.
class ScriptCase {
 public:
  struct Settings {
    RoceDialogue::Settings dialogue;
    wireproof::Settings overrides;  ///< An MRC NIC's settings are read from these.
  };
  struct Needs {
    std::string users_file;  ///< It is empty for a built-in script, which is a RoCE dialogue.
  };

  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);

  ScriptCase(Attempt& its_attempt, const Settings& settings, const Needs& needs);
  /// Does nothing, since a dialogue warms up when the script asks for it.
  void warm_up() {}
  void conclude();

  Attempt& attempt;
  const SessionTimes& times;
  ScriptPorts ports;
  ScriptFaults faults;

  RoceDialogue& roce();
  MrcToResponder& connect_to_mrc_responder(const MrcOptions& options);

  /// These take a name or a role. They throw InputError if the testbed has no such thing.
  ScriptPort& port(const std::string& name);
  const LinkConfig& link(const std::string& name) const;
  const DeviceConfig& device(const std::string& name) const;

  /// Returns a requirement of the catalogue, or one of the user's own. Throws InputError.
  const Requirement& requirement(const std::string& id);
  /// Records a finding. A breach cites `culprit`, or else the ports' latest frame. A failure throws
  /// Abandoned.
  void require(const std::string& id, bool met, const std::string& expected,
               const std::string& observed, const EvidenceFrame* culprit = nullptr);

 private:
  void claim(const std::vector<const PortConfig*>& wanted);

  const Settings& settings_;
  std::map<std::string, Requirement> own_requirements_;
  std::set<const PortConfig*> claimed_;
  std::optional<RoceDialogue> roce_;
  std::optional<MrcDialogue> mrc_;
  std::deque<MrcToResponder> mrc_connections_;
};

}  // namespace wireproof
