#pragma once

#include <optional>

#include "checkers/figures/limits.h"
#include "checkers/streams/outage.h"
#include "harness/devices/change.h"
#include "harness/results/results.h"

namespace wireproof {

enum class FaultKind { link_down, link_up, flap, black_hole, restart };

/// Returns the requirement that limits the outage after a fault of this kind.
const Requirement& outage_rule(FaultKind kind);

/// One fault, as the timeline saw it. It has a phase of the traffic to itself.
struct FaultEvent {
  FaultKind kind{};
  std::string label;
  std::size_t step = 0;  ///< The repeats of one step share their findings.
  std::uint16_t phase = 0;
  Change applied;
  std::optional<Change> undone;
  Time ended;  ///< This is when the recovery was seen, or given up on.
  bool recovered = false;
  /// It says whether the devices' counters showed test traffic on the target after the repair. It
  /// is empty if they showed none before the fault either, or there are none.
  std::optional<bool> used_again;
  std::optional<Estimate> link_up_time;
  Limit max_outage;
  Limit max_link_up_time;
  Duration recovery_timeout{};
  TimesDown cut_off;
};

/// Adds a record and figures for each fault to the result, and returns the findings of each step's
/// worst repeat.
std::vector<Finding> judge_faults(const TrafficRecord& traffic,
                                  const std::vector<FaultEvent>& events, bool reordering_allowed,
                                  CaseResult& result, Evidence& evidence);

}  // namespace wireproof
