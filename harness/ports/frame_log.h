#pragma once

#include <vector>

#include "harness/wire/burst.h"

namespace wireproof {

/// Keeps the first frames that pass through a queue, in memory reserved beforehand.
class FrameLog {
 public:
  FrameLog(std::size_t frames, std::size_t frame_size) {
    frames_.reserve(frames);
    bytes_.reserve(frames * frame_size);
  }

  void add(Bytes frame, Time time) {
    if (frames_.size() == frames_.capacity() || bytes_.size() + frame.size() > bytes_.capacity()) {
      return;
    }
    append(bytes_, frame);
    frames_.push_back({Bytes(bytes_).last(frame.size()), time});
  }

  const std::vector<RxFrame>& frames() const { return frames_; }

 private:
  Buffer bytes_;  ///< never grows past its capacity, so the frames' views stay valid
  std::vector<RxFrame> frames_;
};

}  // namespace wireproof
