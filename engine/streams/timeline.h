#pragma once

#include "engine/core/link_use.h"
#include "engine/streams/recovery.h"

namespace wireproof {

/// Plays a scenario's steady traffic and then its steps, each in a phase of its own.
class Timeline {
 public:
  Timeline(const Scenario& scenario, CaseContext& context, Traffic& traffic);

  /// Stops after a fault from which the flows do not recover. If it throws, what went before
  /// can still be judged.
  void play();

  const Phases& steady_phases() const { return steady_; }
  const std::vector<FaultEvent>& events() const { return events_; }

 private:
  void run_steady(std::uint16_t phase, Duration length);
  FaultEvent run_fault(const Step& step, FaultEvent event);
  void change_link(const Step& step, FaultEvent& event);
  void restart_device(const Step& step, FaultEvent& event);

  const Scenario& scenario_;
  CaseContext& context_;
  Loop& loop_;
  Traffic& traffic_;
  LinkUse link_use_;
  Recovery recovery_;
  std::map<const LinkConfig*, std::optional<bool>> used_before_down_;
  Phases steady_;
  std::vector<FaultEvent> events_;
};

}  // namespace wireproof
