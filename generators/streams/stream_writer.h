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

  /// The first slot gets `tag`, and each after it the flow `stride` further on.
  void write(std::span<TxSlot> slots, Tag tag, std::uint32_t stride);

 private:
  /// Returns the frame from its IP header on.
  MutableBytes prepare(TxSlot& slot, std::uint32_t flow_label) const;
  void write_by_codec(TxSlot& slot, const Tag& tag) const;
  void write_resized(TxSlot& slot, const Tag& tag) const;

  std::optional<StreamPlan> mixed_plan_;  ///< It is set if the sizes vary.
  std::uint32_t seed_;
  StreamFormat format_;
  std::size_t ip_;   ///< in the frame
  std::size_t udp_;  ///< offsets in the IP packet
  std::size_t tag_;
  std::size_t ip_size_;
  std::uint64_t mark_;
  Buffer sample_;
  std::optional<StreamPatch> patch_;
  // For the other protocols.
  std::optional<IcrcPatch> icrc_;
  std::uint16_t fixed_sum_ = 0;  ///< of all that a UDP checksum covers and that never changes
};

}  // namespace wireproof
