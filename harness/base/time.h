#pragma once

#include <chrono>
#include <cmath>
#include <string>

namespace wireproof {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;

/// A moment on the loop's clock: the host's monotonic clock, or a model's virtual one.
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr Time never = Time::max();

constexpr double to_seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

inline Duration from_seconds(double seconds) { return Duration(std::llround(seconds * 1e9)); }

class Clock {
 public:
  virtual ~Clock() = default;
  /// Safe to call from any thread.
  virtual Time now() const = 0;
  /// The smallest step that it shows.
  virtual Duration resolution() const { return {}; }
  virtual std::string source() const { return "virtual time"; }
};

}  // namespace wireproof
