#include "checkers/mrc/entropy_plot.h"

#include <optional>

namespace wireproof {

void EntropyPlot::coarsen() {
  bin_ *= 2;
  for (auto& [key, row] : rows_) {
    for (auto& marks : row) {
      Marks halved;
      for (std::size_t i = 0; i < bins; ++i) halved[i / 2] = halved[i / 2] || marks[i];
      marks = halved;
    }
  }
}

void EntropyPlot::add(std::uint64_t key, Time time, bool lost) {
  const auto since = std::max(time - start_, Duration());
  while (since >= bins * bin_) coarsen();
  rows_[key][lost ? 1 : 0].set(since / bin_);
}

Series EntropyPlot::spans(const char* label, std::size_t kind, std::size_t bridged) const {
  Series series{label};
  const auto seconds = [&](std::size_t bin) { return to_seconds(bin_) * static_cast<double>(bin); };
  double place = 0;
  for (const auto& [key, row] : rows_) {
    ++place;
    std::optional<std::size_t> end;
    for (std::size_t bin = 0; bin < bins; ++bin) {
      if (!row[kind][bin]) continue;
      if (!end || bin > *end + bridged) {
        series.x.push_back(seconds(bin));
        series.y.push_back(place);
        series.until.emplace_back();
      }
      series.until.back() = seconds(end.emplace(bin + 1));
    }
  }
  return series;
}

Chart EntropyPlot::chart(Duration bridged) const {
  return {"Entropy values against time, plane by plane",
          "s",
          "values",
          {spans("delivers data", 0, bridged / bin_), spans("loses data", 1, 0)}};
}

}  // namespace wireproof
