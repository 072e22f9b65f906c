#pragma once

#include <utility>

#include "harness/wire/bytes.h"

namespace wireproof {

/// A copy that waits for the next CRC, since the CPU can work at both at once. Both ends of the
/// copy must stay in place until it is made.
struct PendingCopy {
  Bytes from;
  std::uint8_t* to = nullptr;

  /// Makes the copy that was waiting, and keeps this one in its place.
  void defer(Bytes source, std::uint8_t* destination) {
    finish();
    from = source;
    to = destination;
  }
  /// Makes the part of the copy that no CRC has made.
  void finish() { copy_bytes(std::exchange(from, {}), to); }
};

/// Continues the CRC-32 of IEEE 802.3, which starts from 0. It may make some or all of `copy`,
/// which must not write to `bytes`.
std::uint32_t continue_crc32(std::uint32_t crc, Bytes bytes, PendingCopy* copy = nullptr);

}  // namespace wireproof
