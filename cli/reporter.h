#pragma once

#include "harness/run/runner.h"
#include "reports/prometheus.h"

namespace wireproof {

/// Shows a run's progress, and keeps its reports and its live metrics up to date.
class Reporter final : public RunObserver {
 public:
  /// `endpoint` may be null.
  Reporter(const RunResult& run, const Rig& rig, std::string folder,
           const MetricsEndpoint* endpoint)
      : run_(run), rig_(rig), folder_(std::move(folder)), endpoint_(endpoint) {}

  void case_started(const CaseResult& result, std::uint64_t round) override;
  void progress(const std::string& text) override;
  void counted(const LinkEnd& end, const LinkCounters& counters) override;
  void case_finished(const CaseResult& result) override;

  /// Writes the reports and the live metrics now. If the disk is full, it says so and goes on.
  void save();
  /// Brings the live metrics up to date.
  void publish();

 private:
  using Clock = std::chrono::steady_clock;

  const RunResult& run_;
  const Rig& rig_;
  std::string folder_;
  const MetricsEndpoint* endpoint_;
  std::size_t started_ = 0;
  std::map<LinkEnd, LinkCounters> counters_;
  Clock::time_point published_;
  Clock::time_point began_ = Clock::now();
  Clock::duration spent_saving_{};
  bool has_failure_ = false;
};

}  // namespace wireproof
