#include "reports/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reports/canvas.h"

namespace wireproof {
namespace {

constexpr std::size_t colours = 8;

/// A band from the command to its confirmation.
std::string mark(const Canvas& canvas, double sent, double confirmed, const char* kind,
                 const char* label) {
  const auto from = canvas.x(sent);
  return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)"
                     R"(<text x="{:.1f}" y="{}">{}</text>)",
                     kind, from, Canvas::top, std::max(canvas.x(confirmed) - from, 1.5),
                     Canvas::bottom - Canvas::top, from, Canvas::top - 6, label);
}

std::string spans(const Canvas& canvas, const Series& series, const std::string& kind) {
  std::string path;
  for (std::size_t i = 0; i < std::min({series.x.size(), series.y.size(), series.until.size()});
       ++i) {
    path += "M" + canvas.point(series.x[i], series.y[i]) +
            fmt::format("H{:.1f}", canvas.x(series.until[i]));
  }
  // Spans of no length are moments, and show as dots.
  const auto* shape = series.until == series.x ? " dots" : "";
  return fmt::format(R"(<path class="{}{}" d="{}"/>)", kind, shape, path);
}

std::string line(const Canvas& canvas, const Series& series, const std::string& kind) {
  if (!series.until.empty()) return spans(canvas, series, kind);
  std::string points;
  std::string ranges;
  for (std::size_t i = 0; i < std::min(series.x.size(), series.y.size()); ++i) {
    points += canvas.point(series.x[i], series.y[i]);
    if (i >= std::min(series.low.size(), series.high.size())) continue;
    ranges += "M" + canvas.point(series.x[i], series.low[i]) + "L" +
              canvas.point(series.x[i], series.high[i]);
  }
  auto svg = fmt::format(R"(<polyline class="{}" points="{}"/>)", kind, points);
  return ranges.empty() ? svg : svg + fmt::format(R"(<path class="{}" d="{}"/>)", kind, ranges);
}

double highest(const std::vector<double>& values) {
  return values.empty() ? 0 : std::ranges::max(values);
}

std::string plot_bars(const Chart& chart, double highest_y) {
  const Canvas canvas(0, static_cast<double>(chart.series.size()), highest_y);
  auto svg = canvas.open("Bars", chart.y_unit);
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    const auto place = static_cast<double>(i);
    const auto top = canvas.y(highest(chart.series[i].y));
    svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                       series_class(chart, i), canvas.x(place + 0.15), top,
                       canvas.x(0.7) - canvas.x(0), Canvas::bottom - top);
  }
  return svg + "</svg>";
}

}  // namespace

std::string plot_fault(const FaultRecord& fault) {
  const auto& plot = fault.plot;
  const auto origin = fault.applied.sent;
  Series delivered{.y = plot.delivered};
  for (std::size_t i = 0; i < plot.delivered.size(); ++i) {
    delivered.x.push_back(plot.start - origin + plot.step * (static_cast<double>(i) + 0.5));
  }
  const auto end = plot.start + plot.step * static_cast<double>(plot.delivered.size());
  const Canvas canvas(plot.start - origin, end - origin,
                      std::max(1.1 * highest(plot.offered), highest(plot.delivered)));
  auto svg = canvas.open("Delivered rate against time", "b/s") + canvas.x_axis("s") +
             mark(canvas, 0, fault.applied.confirmed - origin, "applied", "change");
  if (const auto& undone = fault.undone) {
    svg += mark(canvas, undone->sent - origin, undone->confirmed - origin, "undone", "repair");
  }
  return svg + line(canvas, {.x = delivered.x, .y = plot.offered}, "offered") +
         line(canvas, delivered, "delivered") + "</svg>";
}

std::string series_class(const Chart& chart, std::size_t index) {
  return fmt::format("{} c{}", chart.bars ? "bar" : "line", index % colours);
}

std::string plot_chart(const Chart& chart) {
  double last_x = 0;
  double highest_y = 0;
  for (const auto& series : chart.series) {
    last_x = std::max({last_x, highest(series.x), highest(series.until)});
    highest_y = std::max({highest_y, highest(series.y), highest(series.high)});
  }
  if (chart.bars) return plot_bars(chart, highest_y);
  const Canvas canvas(0, last_x, highest_y);
  auto svg = canvas.open("Lines", chart.y_unit) + canvas.x_axis(chart.x_unit);
  for (std::size_t i = 0; i < chart.series.size(); ++i) {
    svg += line(canvas, chart.series[i], series_class(chart, i));
  }
  return svg + "</svg>";
}

}  // namespace wireproof
