#include "reports/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/units.h"

namespace wireproof {
namespace {

constexpr double left = 76;
constexpr double right = 740;
constexpr double top = 22;
constexpr double bottom = 170;
constexpr int most_ticks = 12;

/// 1, 2 or 5 times a power of ten, so that about `count` of them make `span`.
double round_step(double span, int count) {
  const auto power = std::pow(10, std::floor(std::log10(span / count)));
  const auto ratio = span / count / power;
  if (ratio > 5) return 10 * power;
  return ratio > 2 ? 5 * power : 2 * power;
}

class Canvas {
 public:
  explicit Canvas(const FaultRecord& fault)
      : plot_(fault.plot),
        origin_(fault.applied.sent),
        span_(std::max(plot_.step * static_cast<double>(plot_.delivered.size()), 1e-9)) {
    for (const auto rate : plot_.offered) highest_ = std::max(highest_, 1.1 * rate);
    for (const auto rate : plot_.delivered) highest_ = std::max(highest_, rate);
  }

  std::string axes() const {
    std::string svg;
    const auto rate_step = round_step(highest_, 4);
    for (int i = 0; i < most_ticks && i * rate_step <= highest_; ++i) {
      svg += fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/>)"
                         R"(<text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
                         left, y(i * rate_step), right, left - 6, y(i * rate_step) + 4,
                         format_quantity(i * rate_step, "b/s"));
    }
    const auto time_step = round_step(span_, 9);
    const auto first = std::ceil((plot_.start - origin_) / time_step);
    for (int i = 0; i < most_ticks; ++i) {
      const auto time = (first + i) * time_step;
      if (origin_ + time > plot_.start + span_) break;
      svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}v4"/>)"
                         R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3}{4}</text>)",
                         x(origin_ + time), bottom, bottom + 18, time < 0 ? "−" : "",
                         format_quantity(std::abs(time), "s"));
    }
    return svg;
  }

  /// A band from the command to its confirmation.
  std::string mark(const ChangeTimes& change, const char* kind, const char* label) const {
    const auto from = x(change.sent);
    return fmt::format(R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="{}"/>)"
                       R"(<text x="{:.1f}" y="{}">{}</text>)",
                       kind, from, top, std::max(x(change.confirmed) - from, 1.5), bottom - top,
                       from, top - 6, label);
  }

  std::string line(const std::vector<double>& rates, const char* kind) const {
    std::string points;
    for (std::size_t i = 0; i < rates.size(); ++i) {
      const auto time = plot_.start + plot_.step * (static_cast<double>(i) + 0.5);
      points += fmt::format("{:.1f},{:.1f} ", x(time), y(rates[i]));
    }
    return fmt::format(R"(<polyline class="{}" points="{}"/>)", kind, points);
  }

 private:
  double x(double time) const {
    return left + (right - left) * std::clamp((time - plot_.start) / span_, 0.0, 1.0);
  }
  double y(double rate) const { return bottom - (bottom - top) * rate / highest_; }

  const RatePlot& plot_;
  double origin_;
  double span_;
  double highest_ = 1;
};

}  // namespace

std::string plot_fault(const FaultRecord& fault) {
  const Canvas canvas(fault);
  auto svg = R"(<svg viewBox="0 0 770 196" role="img" aria-label="Delivered rate against time">)" +
             canvas.axes() + canvas.mark(fault.applied, "applied", "change");
  if (fault.undone) svg += canvas.mark(*fault.undone, "undone", "repair");
  return svg + canvas.line(fault.plot.offered, "offered") +
         canvas.line(fault.plot.delivered, "delivered") + "</svg>";
}

}  // namespace wireproof
