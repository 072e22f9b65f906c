#pragma once

#include <string>

namespace wireproof {

/// The frame of an SVG plot. Its y axis starts at zero. What it writes holds numbers and units
/// only.
class Canvas {
 public:
  static constexpr double top = 22;
  static constexpr double bottom = 170;

  Canvas(double first_x, double last_x, double highest_y);

  /// The start of the element, with the y axis.
  std::string open(const char* label, const std::string& y_unit) const;
  std::string x_axis(const std::string& unit) const;

  double x(double value) const;
  double y(double value) const;
  /// "12.0,34.5 "
  std::string point(double x_value, double y_value) const;

 private:
  double first_;
  double span_;
  double highest_;
};

}  // namespace wireproof
