#pragma once

#include "harness/run/rig.h"

// These measure the wire between two NICs and the tester's own peers, for `bench`.
namespace wireproof {

struct TransportMeasurement {
  std::string name;
  /// Returns packets of 4096 bytes per second. Throws TesterError if the transport did not work.
  std::function<double(Rig& rig, Duration duration)> rate;
};

/// Returns the measurements whose names start with `prefix`.
std::vector<TransportMeasurement> transport_measurements(const std::string& prefix);

/// Adds the port that they need in order to run on so many cores.
void add_transport_rings(Testbed& testbed, std::size_t cores);

}  // namespace wireproof
