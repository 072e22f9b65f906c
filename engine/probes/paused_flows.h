#pragma once

#include "engine/probes/congestion.h"
#include "engine/probes/pause_counts.h"

namespace wireproof {

/// Returns how long the longest pause lasts on the port with this role.
Duration longest_pause_time(const SwitchFixture& test, const std::string& role);
/// Returns the source address that the port with this role puts in its own frames.
Mac mac_of(const SwitchFixture& test, const std::string& role);

/// Small, close packets in some classes, to a port that then pauses the switch. Their gaps show how
/// that port's queues are paused. Where a gap is too short for the tester to time, the same pauses
/// are sent again and counted, for which the case needs host1, host2 and host3.
class PausedFlows {
 public:
  /// Starts the flows, and waits until each is arriving.
  PausedFlows(SwitchFixture& test, const std::vector<std::uint8_t>& classes,
              const std::string& from = "host1", std::string to = "host2");

  /// These send a pause from the receiving port, and return when.
  Time send(const Pause& pause) { return send(encode_pause(mac_of(test_, to_), pause)); }
  Time send_link_pause(std::uint16_t quanta) {
    return send(encode_link_pause(mac_of(test_, to_), quanta));
  }
  Time send(const Buffer& frame);
  /// Lets the longest pause run out, and ends the flows. The rest may be called only after this.
  void finish();

  const ProbeFlow& flow(std::uint8_t dscp) const { return *flows_.at(dscp); }
  /// Returns whether a class stopped after a pause of the longest time. Throws Inconclusive if the
  /// tester cannot tell.
  bool has_stopped(std::uint8_t dscp) const;

  /// Judges whether a class stood still until `length` after the last pause, and returns the
  /// seconds that it did. `what` names the gap in the finding.
  Estimate expect_gap(const Requirement& rule, std::uint8_t dscp, const std::string& what,
                      Duration length) const;
  void expect_no_gap(const Requirement& rule, std::uint8_t dscp, const std::string& what) const;
  /// Judges whether a class stopped in time for a pause of this length. Returns the seconds that it
  /// took, as they were judged.
  Estimate expect_prompt_stop(const Requirement& rule, std::uint8_t dscp, const std::string& what,
                              Duration length) const;

 private:
  /// Returns the longest gap in a class after the first pause. Throws Inconclusive.
  Silence gap(std::uint8_t dscp) const;
  CountedPause to_count(std::uint8_t dscp) const;
  std::optional<Estimate> count_gap(const CountedPause& pause, double most,
                                    double resolution) const;
  void expect_running_pause_replaced(const Requirement& rule, std::uint8_t dscp,
                                     const std::string& what, Duration length) const;
  Estimate gap_against_telling(std::uint8_t dscp) const;
  double reaction_time() const;
  double shortest_telling_gap() const;
  Frames evidence(const Silence& found) const;

  SwitchFixture& test_;
  std::string from_;
  std::string to_;
  std::map<std::uint8_t, ProbeFlow*> flows_;
  Frames pauses_;
  TesterBudget budget_before_;
  Duration error_{};
};

/// Returns whether the switch stops the lossless class for a plain pause of this kind from host2.
/// Some NICs do not send the pause frames that software gives them, so it returns false only if the
/// switch counted the frame, and otherwise throws Inconclusive.
bool stops_at_all(SwitchFixture& test, const PauseKind& kind = priority_pauses);
/// Throws Inconclusive unless the switch stops for a plain PFC frame from host2.
void require_pauses_work(SwitchFixture& test);

}  // namespace wireproof
