#pragma once

#include <string>
#include <vector>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

struct EvidenceFrame {
  std::string interface;  ///< where it was seen
  Time time;
  Buffer bytes;  ///< perhaps only the start
  std::size_t length = 0;
  std::string comment;
  std::size_t in_capture = 0;  ///< its number in the file that was checked
};

/// The frames behind a case's findings.
class Evidence {
 public:
  std::string portals_log;  ///< the calls and what came of them, for a case that makes any

  /// Returns the frame's number, as Wireshark will show it.
  std::size_t add(EvidenceFrame frame) {
    frames_.push_back(std::move(frame));
    return frames_.size();
  }
  const std::vector<EvidenceFrame>& frames() const { return frames_; }

 private:
  std::vector<EvidenceFrame> frames_;
};

}  // namespace wireproof
