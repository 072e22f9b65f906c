#pragma once

#include <optional>

#include "harness/base/time.h"

namespace wireproof {

/// The congestion window of MRC 1.0 §8, with the defaults of Ultra Ethernet's implementations.
/// Sizes are nominal, in bytes.
class Nscc {
 public:
  Nscc(double mtu, double max_window, Duration base_rtt);

  double window() const { return window_; }
  /// `rtt` is missing if the SACK gives no valid sample.
  void acknowledged(double bytes, bool marked, std::optional<Duration> rtt, Time now);
  void lost() { set(window_ - mtu_); }
  /// The responder's flow control.
  void penalise(double bytes, unsigned penalty, bool restore);

 private:
  void set(double window);
  void increase(double bytes, double delay);

  double mtu_;
  double max_window_;
  double base_rtt_;
  double target_;
  double scale_;
  double window_;
  double delay_ = 0;
  double average_delay_ = 0;
  double increase_ = 0;  ///< gathered since the last adjustment, times the window
  double bytes_since_adjustment_ = 0;
  double bytes_without_delay_ = 0;
  Time adjusted_;
  Time decreased_;
  std::optional<double> before_penalty_;
};

}  // namespace wireproof
