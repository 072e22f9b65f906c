#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "harness/results/evidence.h"
#include "harness/wire/burst.h"
#include "harness/wire/streams/tag.h"

namespace wireproof {

enum class Anomaly { gap, reordered, duplicate, corrupted };

struct AnomalyNote {
  Anomaly kind{};
  Tag tag;                     ///< of the frame that showed it
  std::uint64_t expected = 0;  ///< the sequence number that was due
  const char* damage = "";     ///< what was wrong with a corrupted frame
};

/// The frames around one anomaly.
struct Excerpt {
  AnomalyNote note;
  std::vector<EvidenceFrame> frames;
  std::size_t culprit = 0;  ///< index in `frames`
};

/// A ring of the latest frames' headers, which is kept when something goes wrong: for the first
/// anomaly of each kind in a phase, up to a fixed number. It allocates only when it is made.
class AnomalyLog {
 public:
  explicit AnomalyLog(std::size_t frame_size);

  /// Call it when all the frames before this one have been remembered.
  void note(const AnomalyNote& note, const RxFrame& frame);

  void remember(std::span<const RxFrame> frames) {
    for (; !frames.empty() && completed_ < kept_.size(); frames = frames.subspan(1)) {
      put_in_ring(frames.front());
      complete();
    }
    const auto surviving = std::min(frames.size(), ring_size);
    seen_ += frames.size() - surviving;
    for (const auto& frame : frames.last(surviving)) put_in_ring(frame);
  }

  std::vector<Excerpt> excerpts() const;
  /// The last frames that arrived.
  std::vector<EvidenceFrame> latest() const;

 private:
  static constexpr std::size_t ring_size = 16;

  struct Head {
    Time time;
    std::size_t length = 0;
    std::array<std::uint8_t, 128> bytes{};
  };
  using Ring = std::array<Head, ring_size>;
  struct Kept {
    AnomalyNote note;
    std::uint64_t index = 0;  ///< of its frame, among all seen
    Bytes whole;
    Ring ring;
  };

  void put_in_ring(const RxFrame& frame) {
    auto& head = ring_[seen_++ % ring_size];
    head.time = frame.time;
    head.length = frame.bytes.size();
    // A copy of a fixed size needs no call.
    if (head.length >= head.bytes.size()) {
      std::memcpy(head.bytes.data(), frame.bytes.data(), head.bytes.size());
    } else {
      std::memcpy(head.bytes.data(), frame.bytes.data(), head.length);
    }
  }
  void complete();
  static std::vector<EvidenceFrame> unroll(const Ring& ring, std::uint64_t seen);

  Ring ring_;
  std::uint64_t seen_ = 0;
  std::vector<Kept> kept_;
  std::size_t completed_ = 0;  ///< how many of `kept_` have their ring
  Buffer whole_frames_;        ///< never grows past its capacity, so views stay valid
  std::array<std::size_t, 4> counts_{};
  std::array<std::uint16_t, 4> last_phase_{};  ///< 0 is the warm-up, of which none is kept
};

}  // namespace wireproof
