#pragma once

#include "harness/results/stream_patch.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// Writes what `encode_stream_frame` gives, by patching the fields that change in a prepared
/// frame. The payload is neither read nor, in a buffer that held it before, written. Only where
/// the sizes vary is each frame copied and summed in full.
class StreamWriter {
 public:
  explicit StreamWriter(const StreamPlan& plan);

  /// The first slot gets `tag`, and each after it the flow `stride` further on. After the stream's
  /// last flow they start again, with the next sequence number.
  void write(std::span<TxSlot> slots, Tag tag, std::uint32_t stride) const;

 private:
  void write_resized(TxSlot& slot, const Tag& tag) const;

  StreamPlan plan_;
  std::size_t ip_;   ///< in the frame
  std::size_t udp_;  ///< in the IP packet
  std::uint64_t mark_;
  Buffer sample_;
  std::unique_ptr<const StreamPatch> patch_;  ///< It is null if the sizes vary.
};

}  // namespace wireproof
