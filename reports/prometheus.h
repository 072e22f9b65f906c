#pragma once

#include <memory>

#include "harness/base/files.h"
#include "harness/results/results.h"

namespace wireproof {

/// One Prometheus sample. A name that ends in _total is a counter, and any other a gauge.
struct Sample {
  std::string name;
  std::string help;
  std::map<std::string, std::string> labels;
  double value = 0;
};

using Samples = std::vector<Sample>;

/// The verdicts, devices and measurements so far.
Samples samples_of(const RunResult& run);

/// The text format, for node_exporter's textfile collector or a push gateway.
std::string encode_prometheus(const Samples& samples);

/// Serves /metrics for as long as it lives. The server is a process of its own, so that it stays
/// outside a lab's namespaces and away from the packet threads.
class MetricsEndpoint {
 public:
  /// `address` is PORT, on loopback, or HOST:PORT. There must be one thread only. Throws
  /// InputError.
  explicit MetricsEndpoint(const std::string& address);

  /// Replaces what is served.
  void publish(const Samples& samples) const;

 private:
  std::unique_ptr<Descriptor> socket_;
};

}  // namespace wireproof
