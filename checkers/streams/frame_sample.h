#pragma once

#include <algorithm>
#include <array>

#include "harness/results/evidence.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// The start of one frame, which the packet path can keep without allocating.
class FrameSample {
 public:
  /// Does nothing if it has a frame already.
  void keep_first(const RxFrame& frame) {
    if (!empty()) return;
    time_ = frame.time;
    length_ = frame.bytes.size();
    copy_bytes(frame.bytes.first(std::min(length_, head_.size())), head_.data());
  }

  bool empty() const { return length_ == 0; }
  Bytes bytes() const { return Bytes(head_).first(std::min(length_, head_.size())); }
  EvidenceFrame frame() const {
    const auto kept = bytes();
    return {.time = time_, .bytes = {kept.begin(), kept.end()}, .length = length_};
  }

 private:
  /// This holds the headers and tag of a stream's packet, also behind an SRH of 16 segments.
  static constexpr std::size_t head_size = 448;

  Time time_;
  std::size_t length_ = 0;
  std::array<std::uint8_t, head_size> head_{};
};

}  // namespace wireproof
