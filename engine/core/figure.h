#pragma once

#include <cmath>

#include "engine/core/tester_watch.h"

namespace wireproof {

/// What a finding or a figure rests on, which decides whether a flaw of the tester can explain it.
enum class Basis {
  /// It rests on which packets came, and when. A frame that the tester lost leaves it undecided.
  /// So does a delay beyond the watch's patience, if it is a breach.
  exchange,
  /// It rests on a figure whose bounds hold the tester's delays already. A frame that the tester
  /// lost can still explain a breach.
  timing,
  /// No loss or delay of the tester can explain it, as with a wrong byte, or the tester's losses
  /// have been counted in.
  certain,
};

/// A measured value with its unit. Make one with the functions below, which put the tester's share
/// into its bounds. A figure made without them is trusted only while the tester keeps up.
struct Figure {
  Estimate estimate;
  const char* unit = "";
  Basis basis = Basis::exchange;
  Duration span{};            ///< For a rate, this is how long it was measured for.
  double ceiling = INFINITY;  ///< For a rate, this is the most that was offered.

  /// Returns the bounds if the tester lost this much more time, which lengthens a time and lowers
  /// a rate. Returns nothing for any other figure, since the effect on that is unknown.
  std::optional<Estimate> allowing_for(Duration lost_time) const;
};

/// Makes the figure for the seconds between two packets, each of which the tester may have held up.
Figure interval_figure(const Estimate& seconds, const TesterBudget& budget);
/// Makes the figure for the seconds that some work took, which all the tester's lost time
/// lengthens.
Figure duration_figure(const Estimate& seconds, const TesterBudget& budget);
/// Makes the figure for a rate that was measured for `span`, and cannot truly be above `ceiling`.
Figure rate_figure(const Estimate& rate, const char* unit, Duration span, double ceiling,
                   const TesterBudget& budget);
/// Makes the figure for a value whose bounds hold the tester's delays already.
inline Figure timed_figure(const Estimate& value, const char* unit) {
  return {value, unit, Basis::timing};
}
/// Makes the figure for a value that no flaw of the tester can move beyond its bounds.
inline Figure certain_figure(const Estimate& value, const char* unit) {
  return {value, unit, Basis::certain};
}

}  // namespace wireproof
