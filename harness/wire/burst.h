#pragma once

#include <algorithm>

#include "harness/base/time.h"
#include "harness/wire/bytes.h"

namespace wireproof {

/// The most frames that cross a port's interface in one call.
inline constexpr std::size_t burst_size = 32;

/// A port's buffer for one outgoing frame.
struct TxSlot {
  MutableBytes buffer;
  std::size_t size = 0;  ///< of the frame; set by the writer
  /// Stays with the buffer between uses. A writer that finds its own mark here knows that its
  /// payload is still in place. 0 belongs to no writer.
  std::uint64_t* mark = nullptr;

  void hold(Bytes frame) {
    copy_bytes(frame, buffer.data());
    size = frame.size();
    *mark = 0;
  }
};

/// A received frame, without its FCS.
struct RxFrame {
  Bytes bytes;
  Time time;         ///< when the tester saw it
  Duration slack{};  ///< how much earlier it may have reached the port
  Time stamp;        ///< when it did, by the NIC's own clock; 0 without one
  Duration stamp_error{};
};

/// Makes frames on a schedule. It is handed buffers and the time, and does no I/O.
class FrameSource {
 public:
  virtual ~FrameSource() = default;
  /// When the next frame is due, or `never`.
  virtual Time next_due() const = 0;
  /// How many frames are due, at most `burst_size`.
  virtual std::size_t due(Time now) = 0;
  /// Writes the next frames. They are written again unless `sent` is told of them.
  virtual void fill(std::span<TxSlot> slots, Time now) = 0;
  /// The port took the first `count` of them, by `now`.
  virtual void sent(std::size_t count, Time now) = 0;
};

/// Is handed everything that one receive queue gets.
class FrameSink {
 public:
  virtual ~FrameSink() = default;
  virtual void take(std::span<const RxFrame> frames) = 0;
};

}  // namespace wireproof
