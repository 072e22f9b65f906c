#pragma once

#include "checkers/transports.h"
#include "engine/core/attempt.h"

namespace wireproof {

/// Shows the frames of a live case to the checkers of Portals, Ultra Ethernet, veRoCE and
/// UnifiedBus, which also judge captures.
class TransportMonitor {
 public:
  explicit TransportMonitor(Attempt& attempt) : attempt_(attempt) {}

  void record(const RxFrame& frame);
  /// Hands the checkers' findings and totals to the attempt, and returns how many frames they
  /// judged. Given the name of a transport, it leaves out all others. Call it once.
  std::uint64_t conclude(std::string_view only = {});

 private:
  Attempt& attempt_;
  TransportCheckers checkers_;
  std::size_t frames_ = 0;
};

}  // namespace wireproof
