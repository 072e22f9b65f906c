#pragma once

#include <algorithm>

#include "harness/base/time.h"
#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

struct CapturedFrame {
  Duration time{};  ///< It counts from 1970.
  Bytes bytes;      ///< These may be only the start of the frame.
  std::size_t length = 0;
  LinkType link = LinkType::ethernet;
  std::uint32_t interface = 0;  ///< It tells the interfaces of one file apart, and the directions.

  /// Returns how many bytes the capture has cut off.
  std::size_t cut() const { return length - std::min(length, bytes.size()); }
};

}  // namespace wireproof
