#pragma once

#include "suites/planes/mrc_traffic.h"

namespace wireproof {

/// A link that goes down or silent and comes back, or a switch that restarts.
struct PlaneFault {
  const LinkConfig* link = nullptr;
  const DeviceConfig* device = nullptr;
  LinkFault kind = LinkFault::down;

  std::string label() const;
  /// Throws Unsupported or MissingCapability unless the testbed can do it.
  void require(const FaultInjector& faults) const;
  /// Calls `meanwhile` while a link's fault lasts, and `repairing` as the repair begins.
  std::pair<Change, Change> play(FaultInjector& faults,
                                 const std::function<void(const Change&)>& meanwhile,
                                 const std::function<void()>& repairing) const;
};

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
  void suffer(const PlaneFault& fault, const std::function<void()>& meanwhile);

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
