#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "generators/impairment.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// The two sides of a wire. The near side faces the NIC that makes the requests.
enum class WireSide { near, far };

/// Returns a number for the queue pair that a packet from this side goes to.
constexpr std::uint32_t destination_key(WireSide from, std::uint32_t qp) {
  return 2 * qp + (from == WireSide::near ? 0 : 1);
}

/// A frame that is crossing the wire. Unless it is impaired, it leaves unchanged, on the same plane
/// of the other side, and before every frame that arrived after it.
class WireFrame {
 public:
  WireFrame(WireSide side, std::size_t on_plane, std::size_t in_lane, const RxFrame& frame)
      : from(side), plane(on_plane), lane(in_lane), arrived(frame) {}

  /// Gives the frame its one impairment. Returns false if the frame cannot take it.
  bool impair(const Treatment& treatment) {
    Impaired impaired{treatment};
    if (alters_frame(treatment.action)) {
      append(impaired.altered, arrived.bytes);
      if (!alter(impaired.altered, treatment)) return false;
    }
    impaired_ = std::make_unique<Impaired>(std::move(impaired));
    return true;
  }
  const Treatment& treatment() const { return impaired_ ? impaired_->treatment : untreated; }
  /// Returns the bytes with which the frame will leave.
  Bytes bytes() const {
    return impaired_ && !impaired_->altered.empty() ? Bytes(impaired_->altered) : arrived.bytes;
  }

  const WireSide from;
  const std::size_t plane;
  /// It is the lane that has the frame. If an inspector names another, that one is shown it next.
  std::size_t lane;
  const RxFrame& arrived;
  /// A frame that is reordered leaves after the next frame of the same flow, side and plane.
  std::optional<std::uint64_t> flow;

 private:
  struct Impaired {
    Treatment treatment;
    Buffer altered;  ///< It is empty unless the treatment changes the frame's bytes.
  };
  static constexpr Treatment untreated{};

  std::unique_ptr<Impaired> impaired_;  ///< It is null unless the frame is impaired.
};

/// A protocol's part of the wire. It shows each frame to its checker, and may impair the frame.
using WireInspector = std::function<void(WireFrame&)>;

}  // namespace wireproof
