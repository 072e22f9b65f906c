#pragma once

#include "engine/core/fault_player.h"
#include "engine/streams/recovery.h"

namespace wireproof {

/// Plays a scenario's steady traffic and then its steps, each in a phase of its own.
class Timeline {
 public:
  Timeline(const Scenario& scenario, Attempt& attempt, Traffic& traffic);

  /// Stops after a fault from which the flows do not recover. If it throws, what went before can
  /// still be judged.
  void play(Duration steady_length);
  /// Tells the fault player which faults cost a packet, once the traffic has been counted.
  void confirm_hits(const TrafficRecord& record);

  const Phases& steady_phases() const { return steady_; }
  const std::vector<FaultEvent>& events() const { return events_; }

 private:
  void run_steady(std::uint16_t phase, Duration length);
  FaultEvent run_fault(const Step& step, FaultEvent event);
  bool is_hitless(std::uint64_t anomalies_before);
  void begin_phase(FaultEvent& event);
  /// Returns what became of each of the step's faults.
  std::vector<PlayedFault> change_fabric(const Step& step, FaultEvent& event);
  std::vector<PlayedFault> change_links(std::span<const Step> steps, FaultEvent& event);
  void note_times(const std::vector<PlayedFault>& played, FaultEvent& event);
  void note_reuse(const Step& step, const PlayedFault& played, FaultEvent& event);
  void judge_restart(const Step& step, const DeviceConfig& device);

  const Scenario& scenario_;
  Attempt& attempt_;
  Traffic& traffic_;
  FaultPlayer player_;
  Recovery recovery_;
  std::map<const LinkConfig*, PlayedFault> in_force_;  ///< These wait for a `link-up` step.
  /// These are proved to have hit the traffic if their phase lost a packet.
  std::multimap<std::uint16_t, PlayedFault> played_in_phase_;
  Phases steady_;
  std::vector<FaultEvent> events_;
};

}  // namespace wireproof
