#pragma once

#include "engine/streams/traffic.h"

namespace wireproof {

/// Tells when the flows are back to what they were in steady traffic.
class Recovery {
 public:
  Recovery(Loop& loop, Traffic& traffic, const Limits& limits);

  /// Lets steady traffic run, and learns how clean it is.
  void watch_steady(Duration length);

  /// Whether a recovery begins within `timeout`, and then holds.
  bool await(Duration timeout, Duration hold);

 private:
  /// The share of packets lost during `length`. Those that are only overtaken do not count.
  double loss_during(Duration length);
  bool holds(Duration hold, Time deadline);

  Loop& loop_;
  Traffic& traffic_;
  bool expects_no_anomaly_;  ///< Any anomaly is then a sign of the fault.
  double usual_loss_;
};

}  // namespace wireproof
