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

  void save();

 private:
  void publish();

  const RunResult& run_;
  const Rig& rig_;
  std::string folder_;
  const MetricsEndpoint* endpoint_;
  std::size_t started_ = 0;
  std::map<LinkEnd, LinkCounters> counters_;
  std::chrono::steady_clock::time_point published_;
};

}  // namespace wireproof
