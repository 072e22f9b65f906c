#pragma once

#include "engine/dialogue/mrc/to_responder.h"
#include "engine/python/script_port.h"

namespace wireproof {

struct Script {
  std::string id;
  std::string title;
  std::string source;
  std::string path;
  std::vector<std::string> requirements;  ///< none for a user's, which reports all that it judges
};

/// Throws InputError for a bad setting.
Case make_case(const Script& script, const Settings& overrides);

/// What a Python case works with. It takes up a NIC or a port when the script first asks for it.
class ScriptCase {
 public:
  ScriptCase(CaseContext& given, const Settings& overrides, std::vector<std::string> listed);

  CaseContext& context;
  const DialogueSettings settings;

  /// Runs the script, and puts the findings in the result.
  void run(const std::function<void()>& script);

  Dialogue& roce();
  ToResponder& connect_to_mrc_responder(const MrcOptions& options);
  ScriptPort& port(const std::string& name);
  /// Looks for the next hop while no port is being read.
  Buffer bare_frame(ScriptPort& from, const IpAddress& destination);

  /// One of the catalogue, or one of the user's own. Throws InputError.
  const Requirement& requirement(const std::string& id);
  /// Unless it is `met`, the finding cites `culprit` or the ports' latest frame. A failure throws.
  void require(const std::string& id, bool met, const std::string& expected,
               const std::string& observed, const EvidenceFrame* culprit = nullptr);

  Change apply(LinkFault fault, const std::string& link);
  Change repair(const std::string& link);
  Change restart(const std::string& device, const std::string& kind);

 private:
  void claim(const std::vector<const PortConfig*>& ports);
  void attend_ports();
  void conclude();

  Settings overrides_;
  std::vector<std::string> listed_;
  std::map<std::string, Requirement> own_requirements_;
  std::map<std::string, LinkFault> in_force_;
  std::set<const PortConfig*> claimed_;
  std::vector<Finding> findings_;
  std::deque<EvidenceFrame> trail_;
  std::optional<Dialogue> roce_;
  std::optional<MrcDialogue> mrc_;
  std::deque<ToResponder> mrc_connections_;
  std::map<std::string, ScriptPort> ports_;
  std::vector<std::unique_ptr<RunningTasks>> attended_;
};

}  // namespace wireproof
