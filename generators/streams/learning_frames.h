#pragma once

#include <atomic>

#include "harness/wire/burst.h"
#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

/// Keeps the address of a port that only receives in a bridge's table, as the learning frames of
/// RFC 2544 §23 do. Each frame is addressed to the port itself, so no bridge forwards it.
class LearningFrames final : public FrameSource {
 public:
  LearningFrames(Mac mac, std::optional<Vlan> vlan, Time start, Duration period)
      : frame_(encode_ethernet({mac, mac, vlan}, loopback_type, {})),
        next_(start),
        period_(period) {}

  /// It is safe from any thread.
  bool has_sent() const { return has_sent_; }

  Time next_due() const override { return next_; }
  std::size_t due(Time now) override { return now >= next_ ? 1 : 0; }
  void fill(std::span<TxSlot> slots, Time /*now*/) override {
    for (auto& slot : slots) slot.hold(frame_);
  }
  /// A frame that the port refuses is not tried again before the next is due.
  void sent(std::size_t /*count*/, Time now) override {
    next_ = now + period_;
    has_sent_ = true;
  }

 private:
  /// This is the type of Ethernet's own loopback test, which switches use for keepalives.
  static constexpr EtherType loopback_type{0x9000};

  Buffer frame_;
  Time next_;
  Duration period_;
  std::atomic<bool> has_sent_ = false;
};

}  // namespace wireproof
