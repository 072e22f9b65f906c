#pragma once

#include <atomic>

#include "engine/wire/wire_frame.h"
#include "harness/base/cache_line.h"

namespace wireproof {

/// Carries copies of frames from one lane of a wire to another, without a lock. One thread may add
/// frames while another takes them.
class LaneCrossing {
 public:
  explicit LaneCrossing(std::size_t capacity) : slots_(capacity) {}

  /// Returns how many frames may be added.
  std::size_t room() const {
    return slots_.size() -
           (added_.load(std::memory_order_relaxed) - taken_.load(std::memory_order_acquire));
  }
  /// There must be room.
  void add(const WireFrame& frame) {
    const auto count = added_.load(std::memory_order_relaxed);
    auto& slot = slots_[count % slots_.size()];
    slot.from = frame.from;
    slot.plane = frame.plane;
    slot.bytes.assign(frame.arrived.bytes.begin(), frame.arrived.bytes.end());
    slot.arrived = frame.arrived;
    slot.arrived.bytes = slot.bytes;
    added_.store(count + 1, std::memory_order_release);
  }

  /// Calls `take` with the side, the plane and the arrival of each waiting frame, oldest first.
  template <class Take>
  void take_all(const Take& take) {
    const auto end = added_.load(std::memory_order_acquire);
    for (auto count = taken_.load(std::memory_order_relaxed); count != end; ++count) {
      const auto& slot = slots_[count % slots_.size()];
      take(slot.from, slot.plane, slot.arrived);
      taken_.store(count + 1, std::memory_order_release);
    }
  }

 private:
  struct Slot {
    WireSide from{};
    std::size_t plane = 0;
    RxFrame arrived;
    Buffer bytes;
  };

  std::vector<Slot> slots_;
  alignas(cache_line_size) std::atomic<std::size_t> added_ = 0;
  alignas(cache_line_size) std::atomic<std::size_t> taken_ = 0;
};

}  // namespace wireproof
