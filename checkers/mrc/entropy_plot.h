#pragma once

#include <array>
#include <bitset>
#include <map>

#include "harness/base/time.h"
#include "harness/results/chart.h"

namespace wireproof {

/// Plots when each entropy value delivered data, and when it lost some. Its memory does not grow
/// with time.
class EntropyPlot {
 public:
  explicit EntropyPlot(Time start) : start_(start) {}

  /// The values are plotted in the order of their keys.
  void add(std::uint64_t key, Time time, bool lost);
  /// A value counts as in use across a gap of up to `bridged`.
  Chart chart(Duration bridged = {}) const;

 private:
  static constexpr std::size_t bins = 256;
  using Marks = std::bitset<bins>;

  enum Kind { deliveries, losses };

  /// Doubles the width of the bins.
  void coarsen();
  Series spans(const char* label, Kind kind, std::size_t bridged) const;

  Time start_;
  Duration bin_ = 10us;
  std::map<std::uint64_t, std::array<Marks, 2>> rows_;  ///< The index is a Kind.
};

}  // namespace wireproof
