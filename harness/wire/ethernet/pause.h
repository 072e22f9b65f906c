#pragma once

#include <array>

#include "harness/base/units.h"
#include "harness/wire/ethernet/ethernet.h"

namespace wireproof {

inline constexpr std::size_t priorities = 8;
inline constexpr std::uint16_t longest_pause = 0xffff;
/// Two jumbo frames, and the slowest reaction that 802.3 allows.
inline constexpr std::uint32_t quanta_to_react = 2 * 144 + 905;

/// A priority flow control frame (IEEE 802.1Qbb).
struct Pause {
  std::uint8_t enabled = 0;  ///< bit N for priority N
  std::array<std::uint16_t, priorities> quanta{};

  /// The same time for each priority in `mask`.
  static Pause of(unsigned mask, std::uint16_t time);
  bool names(std::size_t priority) const { return (enabled >> priority & 1) != 0; }
  bool operator==(const Pause&) const = default;
};

/// A quantum is 512 bit times.
inline Duration pause_time(std::uint32_t quanta, BitRate speed) {
  return from_seconds(512.0 * quanta / speed.bps);
}

Buffer encode_pause(const Mac& source, const Pause& pause);
/// Encodes the PAUSE of IEEE 802.3 annex 31B, which stops the whole link.
Buffer encode_link_pause(const Mac& source, std::uint16_t quanta);

struct PauseView {
  Pause pause;
  Mac source;
  bool link_wide = false;       ///< 802.3x, which is read as pausing every priority
  const char* fault = nullptr;  ///< how it is malformed
};

std::optional<PauseView> decode_pause(Bytes frame);

}  // namespace wireproof
