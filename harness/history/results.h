#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/history/verdict.h"

namespace wireproof {

struct Metric {
  double value = 0;
  std::string unit;
  double uncertainty = 0;

  /// "12.3 ms ± 1.4 ms"
  std::string text() const;
};

using Metrics = std::map<std::string, Metric>;

inline Metric metric(const Estimate& estimate, const char* unit) {
  return {estimate.value, unit, estimate.uncertainty()};
}

/// One packet of a ladder diagram.
struct LadderRow {
  std::size_t frame = 0;
  double time = 0;  ///< seconds from the first row
  std::string from;
  std::string to;
  std::string text;
  std::string note;
};

struct Finding {
  std::string requirement;
  Verdict verdict = Verdict::skip;
  std::string expected;
  std::string observed;
  std::vector<std::size_t> frames;  ///< from 1, in the case's capture file or else its evidence
  std::vector<LadderRow> ladder;

  void leave_undecided(const std::string& why) {
    verdict = Verdict::inconclusive;
    observed += "; undecided, since " + why;
  }
};

/// What is expected of a POLICY for which the operator declared no value.
inline constexpr const char* no_limit = "no limit is set";
inline constexpr const char* limit_within_uncertainty = "the limit is within the uncertainty";

/// When a command was sent and when its effect was confirmed, in seconds of the case's traffic.
/// The change itself happened somewhere in between.
struct ChangeTimes {
  double sent = 0;
  double confirmed = 0;
};

/// Rates in bits per second, at `start`, `start + step` and so on.
struct RatePlot {
  double start = 0;
  double step = 0;
  std::vector<double> offered;
  std::vector<double> delivered;
};

struct FaultRecord {
  std::string label;
  ChangeTimes applied;
  std::optional<ChangeTimes> undone;  ///< for a fault that ends within its step
  Metrics metrics;
  RatePlot plot;
};

/// Counts of the protocols under test.
struct Totals {
  std::uint64_t frames = 0;
  std::uint64_t retransmitted = 0;
  std::uint64_t naks = 0;

  Totals& operator+=(const Totals& other) {
    return *this = {frames + other.frames, retransmitted + other.retransmitted, naks + other.naks};
  }
};

struct CaseResult {
  std::string id;
  std::string title;
  Verdict verdict = Verdict::skip;
  std::string reason;  ///< why the case was skipped, cut short or left undecided
  double duration = 0;
  std::vector<Finding> findings;
  Metrics metrics;
  std::vector<std::string> main_metrics;  ///< those that a one-line summary shows
  std::vector<FaultRecord> faults;
  std::vector<std::string> notes;  ///< the method, and what a reader should know of this run
  std::map<std::string, std::string> settings;
  std::string capture_file;   ///< that was judged, if it was one
  std::string evidence_file;  ///< from the results folder; empty if there is none
  std::string rerun;          ///< a command that runs this case again

  /// Raises the verdict to at least `least`, and adds to the reason.
  void conclude(Verdict least, const std::string& why);
  void add(Finding finding);
  /// The reason, or else what was observed by the first finding that has the case's verdict.
  std::string summary() const;
};

struct RunResult {
  std::string version;
  std::string started;  ///< ISO 8601, in UTC
  std::string command;
  std::string testbed;
  std::string evidence;  ///< model, software, hardware or capture
  std::uint32_t seed = 0;
  Totals totals;
  std::vector<CaseResult> cases;

  std::size_t count(Verdict verdict) const;
  /// The highest of the cases' verdicts: `skip` if nothing was judged.
  Verdict verdict() const;
  /// The gate: 0, 1 after a failure, or 3 if the run decided too little.
  int exit_status() const;
};

}  // namespace wireproof
