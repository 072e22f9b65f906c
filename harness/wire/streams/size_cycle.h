#pragma once

#include <memory>
#include <vector>

#include "harness/wire/streams/stream_format.h"

namespace wireproof {

/// The payload sizes through which the packets of a stream go in turn. Which one a packet has
/// follows from its flow and sequence number, so the receiver knows the size of a lost packet too.
class SizeCycle {
 public:
  /// A stream with this cycle has one size, which is that of its format.
  SizeCycle() = default;
  /// A size that is listed twice is sent twice as often. The list must not be empty.
  SizeCycle(StreamFormat format, std::vector<std::size_t> payloads) {
    for (const auto payload : payloads) {
      format.payload_size = payload;
      mean_frame_size_ += static_cast<double>(format.frame_size());
    }
    mean_frame_size_ /= static_cast<double>(payloads.size());
    payloads_ = std::make_shared<const std::vector<std::size_t>>(std::move(payloads));
  }

  bool varies() const { return payloads_ != nullptr; }

  // These are for a cycle that varies.
  const std::vector<std::size_t>& payloads() const { return *payloads_; }
  double mean_frame_size() const { return mean_frame_size_; }
  /// Returns a packet's place in `payloads`. In the order of sending, any run of packets that is
  /// one longer than the cycle has every place. One place is repeated now and then, so that no flow
  /// keeps to some of the sizes where the number of flows shares a factor with the cycle's length.
  std::size_t place_of(std::uint32_t flows, std::uint16_t flow, std::uint64_t sequence) const {
    const auto length = payloads_->size();
    return (sequence * flows + flow - sequence / length) % length;
  }

 private:
  std::shared_ptr<const std::vector<std::size_t>> payloads_;
  double mean_frame_size_ = 0;
};

}  // namespace wireproof
