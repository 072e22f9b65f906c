#pragma once

#include "cli/progress.h"
#include "harness/run/runner.h"
#include "reports/prometheus.h"

namespace wireproof {

/// Shows a run's progress, and keeps its reports and its live metrics up to date.
class Reporter final : public RunObserver {
 public:
  /// `endpoint` may be null.
  Reporter(RunResult& run, Rig& rig, std::string folder, const MetricsEndpoint* endpoint)
      : run_(run), rig_(rig), folder_(std::move(folder)), endpoint_(endpoint) {}

  void case_started(const CaseResult& result, std::uint64_t round) override;
  void progress(const std::string& text) override;
  void counted(const std::string& device, const Device::Counters& counters) override;
  void case_finished(const CaseResult& result) override;
  void log_begun() override { save(); }

  /// Runs the rounds that the run's cases have left, as `continue_cases` does, and shows how far
  /// they have got.
  bool follow(const std::vector<Case>& cases, const RunOptions& options);

  /// Writes the reports and the live metrics now. If the disk is full, it says so and goes on.
  void save();
  /// Brings the live metrics up to date.
  void publish();

 private:
  using Clock = std::chrono::steady_clock;

  void print(const std::string& lines);

  RunResult& run_;
  Rig& rig_;
  std::string folder_;
  const MetricsEndpoint* endpoint_;
  std::map<std::string, std::size_t> indexes_;  ///< It has each case's place in the run by its id.
  std::optional<Progress> progress_;            ///< It is there while the cases run.
  std::map<LinkEnd, LinkCounters> counters_;
  Clock::time_point published_;
  Clock::time_point began_ = Clock::now();
  Clock::duration spent_saving_{};
  std::set<std::string> failed_;  ///< These are the ids of the cases that have failed.
};

}  // namespace wireproof
