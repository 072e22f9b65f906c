#pragma once

#include "engine/core/threaded_tasks.h"
#include "engine/peers/host_pool.h"

namespace wireproof {

/// Deals hosts that share no state over the packet threads, with a pool for each thread. A tester
/// with a single packet thread gains nothing by that, and plays them on the case's own thread.
class HostPools {
 public:
  explicit HostPools(Attempt& attempt) : attempt_(attempt) {}

  /// Returns the pool to which the next host is to be added.
  HostPool& next_pool();
  /// Starts all pools. Until this object is destroyed, the case may then read only what the
  /// endpoints keep in atomics.
  void start();
  /// Stops the packet threads, and throws an error that one of them has not yet reported.
  void finish() {
    if (threads_) threads_->finish();
  }

 private:
  bool uses_threads() const { return attempt_.loop.packet_threads() > 1; }

  Attempt& attempt_;
  std::deque<HostPool> pools_;
  std::size_t hosts_ = 0;
  std::unique_ptr<ThreadedTasks> threads_;
};

}  // namespace wireproof
