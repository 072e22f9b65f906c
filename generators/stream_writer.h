#pragma once

#include <optional>

#include "harness/history/stream_log.h"
#include "harness/wire/burst.h"

namespace wireproof {

/// Writes what `encode_stream_frame` gives, by patching the fields that change in a prepared
/// frame. The payload is neither read nor, in a buffer that held it before, written.
class StreamWriter {
 public:
  explicit StreamWriter(const StreamPlan& plan);

  void write(TxSlot& slot, const Tag& tag) const;

 private:
  std::uint32_t seed_;
  StreamFormat format_;
  std::size_t udp_;  ///< offsets in the IP packet
  std::size_t bth_;
  std::size_t tag_;
  std::uint64_t mark_;
  Buffer sample_;
  std::optional<IcrcPatch> icrc_;
  std::uint16_t fixed_sum_ = 0;  ///< of all that a UDP checksum covers and that never changes
};

}  // namespace wireproof
