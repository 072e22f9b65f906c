#include "reports/canvas.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "harness/base/units.h"

namespace wireproof {
namespace {

constexpr double left = 110;
constexpr double right = 740;
constexpr int most_ticks = 12;

/// 1, 2 or 5 times a power of ten, so that about `count` of them make `span`.
double round_step(double span, int count) {
  const auto power = std::pow(10, std::floor(std::log10(span / count)));
  const auto ratio = span / count / power;
  if (ratio > 5) return 10 * power;
  return ratio > 2 ? 5 * power : 2 * power;
}

/// A unit comes from a stored file, so all that could be markup is left out.
std::string tick(double value, std::string unit) {
  std::erase_if(unit, [](unsigned char c) { return std::isalnum(c) == 0 && c != '/' && c != '%'; });
  return (value < 0 ? "−" : "") + format_quantity(std::abs(value), unit);
}

}  // namespace

Canvas::Canvas(double first_x, double last_x, double highest_y)
    : first_(first_x),
      span_(std::max(last_x - first_x, 1e-9)),
      highest_(highest_y > 0 ? highest_y : 1) {}

std::string Canvas::open(const char* label, const std::string& y_unit) const {
  auto svg = fmt::format(R"(<svg viewBox="0 0 770 196" role="img" aria-label="{}">)", label);
  const auto step = round_step(highest_, 4);
  for (int i = 0; i < most_ticks && i * step <= highest_; ++i) {
    svg += fmt::format(R"(<path class="grid" d="M{0} {1:.1f}H{2}"/>)"
                       R"(<text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
                       left, y(i * step), right, left - 6, y(i * step) + 4, tick(i * step, y_unit));
  }
  return svg;
}

std::string Canvas::x_axis(const std::string& unit) const {
  std::string svg;
  const auto step = round_step(span_, unit == "s" ? 9 : 6);
  const auto first = std::ceil(first_ / step);
  for (int i = 0; i < most_ticks && (first + i) * step <= first_ + span_; ++i) {
    const auto value = (first + i) * step;
    svg += fmt::format(R"(<path class="grid" d="M{0:.1f} {1}v4"/>)"
                       R"(<text x="{0:.1f}" y="{2}" text-anchor="middle">{3}</text>)",
                       x(value), bottom, bottom + 18, tick(value, unit));
  }
  return svg;
}

double Canvas::x(double value) const {
  return left + (right - left) * std::clamp((value - first_) / span_, 0.0, 1.0);
}

double Canvas::y(double value) const { return bottom - (bottom - top) * value / highest_; }

std::string Canvas::point(double x_value, double y_value) const {
  return fmt::format("{:.1f},{:.1f} ", x(x_value), y(y_value));
}

}  // namespace wireproof
