#pragma once

#include "engine/core/fault_player.h"
#include "engine/dialogue/nic_session.h"
#include "engine/python/path_probes.h"

namespace wireproof {

/// Applies a script's faults, and proves that each lay on a path between the script's ports.
/// Without that proof, the script's passes are left undecided.
class ScriptFaults {
 public:
  ScriptFaults(Attempt& attempt, ScriptPorts& ports, const SessionTimes& times);
  ScriptFaults(const ScriptFaults&) = delete;
  ScriptFaults& operator=(const ScriptFaults&) = delete;
  ~ScriptFaults() { ports_.intercept = nullptr; }

  /// These throw InputError for a mistake in the script, and Unsupported if the testbed cannot do
  /// what is asked.
  Change apply(const LinkConfig& link, LinkFault kind);
  Change repair(const LinkConfig& link);
  Change restart(const DeviceConfig& device, const std::string& kind);

  /// Waits for the last probes, and lifts the doubt from each fault that they have proved.
  void conclude();

 private:
  struct Entry {
    PathProbes probes;
    PlayedFault played;
  };

  Entry& play(const Fault& fault);
  void confirm_left(Entry& entry);

  Attempt& attempt_;
  ScriptPorts& ports_;
  SessionTimes times_;
  FaultPlayer player_;
  std::deque<Entry> entries_;
  std::map<const LinkConfig*, Entry*> in_force_;
};

}  // namespace wireproof
