#pragma once

#include <atomic>

#include "harness/wire/burst.h"
#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

/// Keeps the address of a port that only receives in the tables of the bridges, as the learning
/// frames of RFC 2544 §23 do. In each period it sends one frame to each of the `peers`.
class LearningFrames final : public FrameSource {
 public:
  LearningFrames(Mac mac, std::optional<Vlan> vlan, const std::vector<Mac>& peers, Time start,
                 Duration period)
      : next_(start), gap_(period / std::ssize(peers)) {
    for (const auto& peer : peers)
      frames_.push_back(encode_ethernet({peer, mac, vlan}, experimental_type, {}));
  }

  /// It is safe from any thread.
  bool has_sent() const { return has_sent_; }

  Time next_due() const override { return next_; }
  std::size_t due(Time now) override { return now >= next_ ? 1 : 0; }
  void fill(std::span<TxSlot> slots, Time /*now*/) override {
    for (auto& slot : slots) slot.hold(frames_[turn_]);
  }
  /// A frame that the port refuses is not tried again before its next turn.
  void sent(std::size_t /*count*/, Time now) override {
    turn_ = (turn_ + 1) % frames_.size();
    next_ = now + gap_;
    if (turn_ == 0) has_sent_ = true;
  }

 private:
  /// IEEE 802 sets this type aside for local use, so no switch acts on it.
  static constexpr EtherType experimental_type{0x88B5};

  std::vector<Buffer> frames_;
  std::size_t turn_ = 0;
  Time next_;
  Duration gap_;
  std::atomic<bool> has_sent_ = false;
};

}  // namespace wireproof
