#pragma once

#include "engine/core/suite.h"
#include "engine/peers/planes/mrc_traffic.h"

namespace wireproof {

/// MRC transfers between the tester's endpoints, which run while a case injects its faults.
class ResilienceFixture {
 public:
  using Settings = PlaneSettings;
  using Hosts = std::vector<PlayedHost>;
  struct Needs {
    /// It picks the case's faults, and throws Unsupported if the testbed has no such targets.
    std::vector<Fault> (*faults)(const Rig&, const Hosts&, const Settings&) = nullptr;
    /// It picks the transfers. Without it there is one, from the first endpoint to the last.
    std::vector<Pairing> (*pairings)(const Hosts&) = nullptr;
    std::size_t endpoints = 2;
  };

  static Settings read_settings(SettingsTable& table) { return read_plane_settings(table); }
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);
  ResilienceFixture(Attempt& its_attempt, const Settings& its_settings, const Needs& needs);
  /// Returns once the transfers are steady. Throws Inconclusive if one delivers nothing.
  void warm_up();
  /// Reports a wrong message even if the case was cut short, and confirms the faults that hit.
  void conclude();

  Attempt& attempt;
  Findings& findings;
  const Settings& settings;
  const Hosts hosts;
  const std::vector<Pairing> pairings;
  const std::vector<Fault> faults;
  std::optional<MrcTraffic> traffic;  ///< It is empty once it has been stopped.

  /// Plays a fault under any traffic. `count_losses` returns a count that rises when the traffic
  /// loses a packet, and is called before the fault and after `wait_for_recovery`.
  PlayedFault play(const Fault& fault, Duration length, const FaultPlayer::Steps& steps,
                   const std::function<std::uint64_t()>& count_losses,
                   const std::function<void(const PlayedFault&)>& wait_for_recovery);
  /// Plays a fault, and waits until the paths that it hit carry data again.
  void outlast(const Fault& fault, Duration length, const std::function<void()>& meanwhile = {});
  /// Judges the longest times that MRC took to leave a path and to return to it.
  void judge_path_times();
  /// Waits for all that was posted, and judges whether the transfers survived.
  void judge_survival();
  /// Judges the share of the first transfer's packets that reached the receiver twice.
  void judge_needless_resends();
  /// Returns the figure for a count of packets that were lost or resent during `tester`'s time.
  static Figure packet_count(std::uint64_t packets, const TesterShare& tester);
  /// Returns the tester's share in all the traffic so far.
  const TesterShare& tester() const { return tester_; }

 private:
  void time_paths(const PlayedFault& played, const TesterShare& tester);
  std::string await_posted(std::size_t transfer, std::uint32_t posted);
  bool report_wrong_message();

  TesterShare tester_;
  std::optional<FaultPlayer> player_;
  std::vector<PlayedFault> lossy_faults_;
  std::optional<Estimate> leave_time_;
  Estimate return_time_;
  std::uint64_t lost_packets_ = 0;
  bool has_reported_wrong_message_ = false;
};

}  // namespace wireproof
