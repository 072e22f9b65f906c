#pragma once

#include <optional>

#include "checkers/streams/traffic_record.h"
#include "harness/devices/change.h"
#include "harness/results/results.h"

namespace wireproof {

enum class FaultKind { link_down, link_up, flap, black_hole, restart };

/// The requirement that limits the outage after a fault of this kind.
const Requirement& outage_rule(FaultKind kind);

/// One fault, as the timeline saw it. It has a phase of the traffic to itself.
struct FaultEvent {
  FaultKind kind{};
  std::string label;
  std::size_t step = 0;  ///< the repeats of a step share their findings
  std::uint16_t phase = 0;
  Change applied;
  std::optional<Change> undone;
  Time ended;  ///< when recovery was seen, or given up on
  bool recovered = false;
  bool seen_away = false;  ///< a restarting device failed to answer
  // What the devices' counters showed, if there are any: test traffic on the link or switch
  // before the fault, and again after the repair.
  std::optional<bool> was_used;
  std::optional<bool> used_again;
  bool silent = false;  ///< the link kept its carrier
  std::optional<Estimate> link_up_time;
  std::optional<Duration> max_outage;
  std::optional<Duration> max_link_up_time;
  Duration recovery_timeout{};
};

/// Adds a record and metrics for each fault, and the findings of each step's worst repeat.
void judge_faults(const TrafficRecord& traffic, const std::vector<FaultEvent>& events,
                  bool reordering_allowed, CaseResult& result, Evidence& evidence);

}  // namespace wireproof
