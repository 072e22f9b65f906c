#pragma once

#include "engine/core/timed_fault.h"
#include "engine/peers/planes/mrc_traffic.h"

namespace wireproof {

/// MRC transfers that run while a case injects its faults, and the findings on them.
class ResilienceRun {
 public:
  /// Returns once the transfers are steady. Throws Inconclusive if one delivers nothing.
  ResilienceRun(CaseContext& case_context, const PlaneSettings& given,
                const std::vector<Pairing>& pairings);

  CaseContext& context;
  const PlaneSettings& settings;
  Loop& loop;
  MrcTraffic traffic;

  /// The goodput of the first transfer while `during` runs.
  Estimate goodput_while(const std::function<void()>& during,
                         std::optional<std::size_t> planes = {});
  /// Plays a fault, and waits until the paths that it hit carry data again.
  void suffer(const TimedFault& fault, const std::function<void()>& meanwhile);

  void judge(const Requirement& rule, const std::string& name, const Estimate& figure,
             const char* unit, const std::string& limit);
  /// The times to leave and to take back, over all the faults so far.
  void judge_paths();
  /// Stops the traffic, and adds the findings on its survival, the charts, and all the others.
  void finish(bool with_resends = true);

 private:
  std::unique_ptr<RunningTasks> running_;
  std::vector<Finding> findings_;
  std::optional<Estimate> leave_time_;
  Estimate return_time_;
  std::uint64_t lost_ = 0;
};

}  // namespace wireproof
