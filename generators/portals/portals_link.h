#pragma once

#include <deque>
#include <random>

#include "harness/base/time.h"
#include "harness/wire/portals/portals.h"

namespace wireproof {

/// One end of Portails4's go-back-N layer. It does no I/O.
class PortalsLink {
 public:
  PortalsLink(std::uint16_t first_sequence, std::size_t mtu, std::uint16_t channel = 3)
      : chunk_size_(mtu - portals_mtu_margin),
        channel_(channel),
        oldest_(first_sequence),
        jitter_(first_sequence + 1U) {}

  void send(Bytes message);
  /// Returns whether the packet's chunk is the next of the stream.
  bool receive(const PtlPacketHeader& header, bool has_chunk, Time now);
  /// A UDP payload.
  std::optional<Buffer> next(Time now);
  Time timer() const { return timer_; }
  /// Returns whether any chunk is unsent or unacknowledged.
  bool is_busy() const { return !chunks_.empty(); }
  /// Makes the next SYN start the peer's sequence numbers anew.
  void forget_peer() { expected_.reset(); }

  std::uint64_t resent() const { return resent_; }

 private:
  void take_ack(std::uint16_t expected, Time now);
  void start_timer(Time now);

  std::size_t chunk_size_;
  std::uint16_t channel_;
  std::deque<Buffer> chunks_;  ///< from the oldest that is not acknowledged
  std::uint16_t oldest_;
  std::size_t next_ = 0;
  std::size_t sent_ = 0;
  bool start_known_ = false;  ///< the peer has acknowledged the first chunk
  std::optional<std::uint16_t> expected_;
  bool owes_ack_ = false;
  bool owes_syn_ack_ = false;
  unsigned retries_ = 0;
  Time timer_ = never;
  std::minstd_rand jitter_;
  std::uint64_t resent_ = 0;
};

}  // namespace wireproof
