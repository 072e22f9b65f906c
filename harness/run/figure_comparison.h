#pragma once

#include <set>

#include "harness/run/gate.h"

namespace wireproof {

/// How a figure stands to the same figure in a baseline.
struct FigureChange {
  enum class Kind { unchanged, better, worse_in_some_rounds, too_uncertain, worse };
  Kind kind = Kind::unchanged;
  std::string text;  ///< For example, "outage rose from 7 ms to 2 s; 1 ms is allowed".
};

/// Compares the figures of a candidate run with those of its baseline. It must not outlive its
/// arguments.
class FigureComparison {
 public:
  FigureComparison(const RunResult& baseline, const RunResult& candidate,
                   const std::vector<Tolerance>& tolerances);

  /// Compares the metric `name`, which both cases have. One that is not compared is unchanged.
  FigureChange of_metric(const std::string& name, const CaseResult& before, const CaseResult& now);
  /// Compares the size of a breach of `requirement`, which both cases have.
  FigureChange of_breach(const std::string& requirement, const CaseResult& before,
                         const CaseResult& now);

  bool has_used(const Tolerance& tolerance) const { return used_.contains(&tolerance); }

 private:
  std::optional<Tolerance> gate_tolerance(const CaseResult& result, const std::string& name,
                                          bool is_main);
  Tolerance usual_tolerance(const Magnitude& old) const;
  FigureChange compare(const Magnitude& old, const Metric& now, const Tolerance& tolerance) const;

  const std::vector<Tolerance>& tolerances_;
  bool on_model_;
  double time_noise_;
  std::set<const Tolerance*> used_;
};

}  // namespace wireproof
