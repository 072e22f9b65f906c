#pragma once

#include "harness/run/case.h"

namespace wireproof {

/// Reads the devices' counters about once a second while a case waits, and never makes it wait.
class CounterPoller final : public Task {
 public:
  explicit CounterPoller(CaseContext& context);

  Time poll() override;
  bool reads_ports() const override { return false; }

  /// Lets the readings under way end, and starts no more.
  void finish();
  /// What the tester sent and received, and what the busiest interfaces sent. Nothing if there were
  /// too few readings.
  std::optional<Chart> chart() const;

 private:
  /// A count against time, thinned out as it grows.
  struct Trace {
    std::vector<std::pair<double, std::uint64_t>> points;
    double spacing = 0;

    void add(double time, std::uint64_t count);
    Series rates(const std::string& label) const;
  };
  struct Source {
    Device* device;
    std::vector<std::string> interfaces;
    std::unique_ptr<Reply> reply;
    Time asked;
  };

  void advance(Source& source, Time now);
  void take(Source& source, Time now);

  CaseContext& context_;
  Time start_;
  Time next_;
  bool finishing_ = false;
  std::vector<Source> sources_;
  std::map<std::string, Trace> interfaces_;
  Trace sent_;
  Trace received_;
};

}  // namespace wireproof
