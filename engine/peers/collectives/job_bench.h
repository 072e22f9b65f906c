#pragma once

#include "checkers/benchmarks/benchmark_rules.h"
#include "checkers/figures/limits.h"
#include "engine/peers/collectives/job.h"

namespace wireproof {

/// docs/collectives.md describes each.
struct CollectiveSettings {
  JobSpec job;  ///< with no collective, size or groups
  std::vector<std::uint64_t> sizes;
  std::uint32_t iterations = 0;
  std::uint32_t warm_up = 0;
  std::uint32_t most_ranks = 0;
  Duration recovery_timeout{};
  Duration flap_length{};
  Duration quiet_time{};
  std::uint32_t nic_pmtu = 0;
  std::optional<BitRate> line_rate;
  std::map<std::string, BandwidthLimit> bandwidths;
  NamedLimits limits;

  std::optional<BandwidthLimit> bandwidth(const std::string& name) const {
    return bandwidths.contains(name) ? std::optional(bandwidths.at(name)) : std::nullopt;
  }
};

Settings collective_settings();
/// Throws InputError.
CollectiveSettings read_collective_settings(const Settings& overrides);

/// What one job did after its warm-up.
struct JobTimes {
  double size = 0;
  std::vector<double> iterations;  ///< the seconds of each, sorted
  Estimate mean;                   ///< at its lowest, without the time that the tester lost
  double factor = 1;

  Estimate algbw() const {
    return {size / mean.value / 1e9, size / mean.high / 1e9, size / mean.low / 1e9};
  }
  Estimate busbw() const {
    return {factor * algbw().value, factor * algbw().low, factor * algbw().high};
  }
  double percentile(double share) const;
};

/// An iteration ends when its last rank is done. The job must have run past its warm-up.
JobTimes times_of(const JobSpec& spec, const std::vector<std::uint32_t>& group,
                  const JobReport& report, std::size_t warm_up);

/// The bits per second that the window allows on the path with the longest round trip.
double window_rate(const JobSpec& spec, const JobReport& report);

/// A job that did not run to its end. Its finding has been added.
struct JobDied {};

/// Runs jobs for a case, and keeps the findings that they all share.
class JobBench {
 public:
  JobBench(CaseContext& case_context, const CollectiveSettings& given)
      : context(case_context), settings(given) {}

  CaseContext& context;
  const CollectiveSettings& settings;
  std::vector<Rank> ranks;

  /// Among all the ranks, in their order or else so that each has its neighbours on other leaves.
  JobSpec spec(Collective collective, std::uint64_t size, bool across_leaves = false) const;
  /// Of one rank, as far as the protocol uses its ports.
  BitRate line_rate(RankProtocol protocol) const;

  /// For the warm-up and the iterations of the settings. Throws JobDied or Inconclusive.
  JobReport run(JobSpec spec);
  /// Throws as `run` does, unless the job gets so far.
  void await(Job& job, std::uint64_t iterations);
  JobReport finish(Job& job);
  /// Takes in the outcome of a job that was run otherwise.
  void account(const JobReport& report);
  /// Throws as `run` does, unless every rank has done so many iterations.
  void require_end(const JobReport& report, std::uint64_t iterations);

  void judge(const Requirement& rule, const std::string& name, const Estimate& figure,
             const char* unit, const std::string& limit);
  /// A failure is left undecided if the tester's ports have lost frames.
  void add(Finding finding);
  /// Runs the jobs of a case, and adds the findings on their results and their ends.
  void conclude_after(const std::function<void()>& jobs);

  void conclude_results();

 private:
  std::uint64_t lost_ = 0;
  std::uint64_t verified_ = 0;
  std::string wrong_;
};

/// Says in the case's notes which rank of a job was the slowest, and after probing, which link.
void name_the_slowest(JobBench& bench, const JobSpec& spec, const JobReport& report, bool probes);

/// A size sweep between NICs, through their agents.
void sweep_between_nics(CaseContext& context, const CollectiveSettings& settings,
                        Collective collective);

/// Adds the figures and the chart of a sweep, and returns the finding on its largest size.
Finding report_sweep(CaseResult& result, const std::vector<JobTimes>& sweep,
                     const std::optional<BandwidthLimit>& limit, std::optional<BitRate> line_rate);

std::vector<Case> collective_cases(const Settings& overrides);
std::vector<Case> mesh_cases(const Settings& overrides);

}  // namespace wireproof
