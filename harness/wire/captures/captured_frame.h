#pragma once

#include "harness/base/time.h"
#include "harness/wire/ethernet/link_layers.h"

namespace wireproof {

struct CapturedFrame {
  Duration time{};  ///< It counts from 1970.
  Bytes bytes;      ///< These may be only the start of the frame.
  std::size_t length = 0;
  LinkType link = LinkType::ethernet;
  std::uint32_t interface = 0;  ///< It tells the interfaces of one file apart, and the directions.

  bool is_snapped() const { return bytes.size() < length; }
};

}  // namespace wireproof
