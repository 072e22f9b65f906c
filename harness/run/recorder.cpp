#include "harness/run/recorder.h"

#include <fmt/core.h>

#include <algorithm>

#include "harness/ports/capture_file.h"

namespace wireproof {

FrameLog* Recorder::log(const PortConfig& port, std::size_t queue) {
  if (frames_ == 0) return nullptr;
  return &logs_[port.name].try_emplace(queue, frames_, port.mtu + 18).first->second;
}

void Recorder::save(const std::string& stem, Duration epoch) const {
  for (const auto& [port, queues] : logs_) {
    std::vector<RxFrame> frames;
    for (const auto& [index, queue] : queues) {
      frames.insert(frames.end(), queue.frames().begin(), queue.frames().end());
    }
    std::ranges::stable_sort(frames, {}, &RxFrame::time);
    CaptureWriter file(fmt::format("{}.{}.pcap", stem, port));
    for (const auto& frame : frames) {
      file.write({frame.time.time_since_epoch() + epoch, frame.bytes, frame.bytes.size()});
    }
    file.finish();
  }
}

}  // namespace wireproof
