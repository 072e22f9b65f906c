#pragma once

#include "engine/core/suite.h"
#include "engine/peers/collectives/job_settings.h"
#include "engine/peers/collectives/job_times.h"

namespace wireproof {

/// Runs the collective jobs of a case, and judges their results and whether they end.
class JobFixture {
 public:
  using Settings = JobSettings;
  struct Needs {
    /// The ranks are the testbed's RoCE NICs, and not the tester's ports.
    bool between_nics = false;
    /// It picks the case's fault, and throws Unsupported if the testbed has no such target.
    Fault (*fault)(const Testbed&) = nullptr;
    /// It returns what the case itself applies to the devices, between two of its jobs.
    std::vector<Configuration> (*configuration)(const Testbed&) = nullptr;
    /// It goes through any other faults of the case, in a dry run.
    void (*rehearse)(CaseContext&) = nullptr;
  };

  static Settings read_settings(SettingsTable& table) { return read_job_settings(table); }
  static CasePlan plan(const Rig& rig, const Settings& settings, const Needs& needs);
  static std::vector<Configuration> configuration(const Testbed& testbed, const Settings& settings,
                                                  const Needs& needs);
  JobFixture(Attempt& its_attempt, const Settings& its_settings, const Needs& its_needs);
  /// No job fails before one of its protocol has done an iteration, so none is needed beforehand.
  void warm_up() {}
  void conclude();

  Attempt& attempt;
  Findings& findings;
  const Settings& settings;
  const Needs& needs;
  std::vector<PlayedHost> ranks;  ///< A NIC's has no ports.

  enum class RankOrder { as_declared, across_leaves };
  /// Returns an endless job among all the ranks. `across_leaves` puts the neighbours of each rank
  /// on other leaves. Throws Unsupported.
  JobSpec spec(Collective collective, std::uint64_t size,
               RankOrder order = RankOrder::as_declared) const;
  /// Returns the line rate of one rank, as far as the protocol uses its ports.
  BitRate line_rate(RankProtocol protocol) const;
  /// Returns the times of one of the spec's groups, after the warm-up of the settings.
  JobTimes times(const JobSpec& spec, const JobReport& report, std::size_t group = 0) const;

  /// Runs a job for the warm-up and the iterations of the settings. Throws as `require_end` does.
  JobReport run(JobSpec spec);
  /// Throws as `require_end` does, unless the job gets so far.
  void await(Job& job, const JobSpec& spec, std::uint64_t iterations);
  /// Stops a job, and checks its results.
  JobReport finish(Job& job, const JobSpec& spec);
  /// Checks the results of a job that has been stopped.
  void check_results(const JobSpec& spec, const JobReport& report);
  /// Returns if every rank has done so many iterations. Otherwise it throws Inconclusive if the
  /// protocol has never worked, and else records the breach and throws Abandoned.
  void require_end(const JobSpec& spec, const JobReport& report, std::uint64_t iterations);

  /// Makes the player for the case's faults, under traffic that puts a packet on each link that it
  /// uses at least every `packet_interval` seconds.
  FaultPlayer& fault_player(double packet_interval);
  /// Records that a job lost a packet to this fault.
  void note_hit(const PlayedFault& played) { lossy_faults_.push_back(played); }

 private:
  TesterShare tester_;
  std::optional<FaultPlayer> player_;
  std::vector<PlayedFault> lossy_faults_;
  std::set<RankProtocol> working_protocols_;
  std::uint64_t verified_results_ = 0;
  std::string wrong_result_;
  bool has_stopped_short_ = false;
};

/// Returns the RoCE NICs that have agents, up to the most ranks of the settings. Throws Unsupported
/// if there are fewer than two.
std::vector<const DeviceConfig*> nic_ranks(const Testbed& testbed, const JobSettings& settings);

}  // namespace wireproof
