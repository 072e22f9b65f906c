#pragma once

#include <functional>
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
    if (alters_frame(treatment.action)) {
      Buffer altered(arrived.bytes.begin(), arrived.bytes.end());
      if (!alter(altered, treatment)) return false;
      altered_ = std::move(altered);
    }
    treatment_ = treatment;
    return true;
  }
  const Treatment& treatment() const { return treatment_; }
  /// Returns the bytes with which the frame will leave.
  Bytes bytes() const { return altered_.empty() ? arrived.bytes : Bytes(altered_); }

  const WireSide from;
  const std::size_t plane;
  /// It is the lane that has the frame. If an inspector names another, that one is shown it next.
  std::size_t lane;
  const RxFrame& arrived;
  /// A frame that is reordered leaves after the next frame of the same flow, side and plane.
  std::optional<std::uint64_t> flow;

 private:
  Treatment treatment_;
  Buffer altered_;
};

/// A protocol's part of the wire. It shows each frame to its checker, and may impair the frame. It
/// is given one or more frames of one lane, in their order.
using WireInspector = std::function<void(std::span<WireFrame>)>;

}  // namespace wireproof
