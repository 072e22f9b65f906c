#pragma once

#include "generators/mrc/control_queues.h"

namespace wireproof {

/// The receiving side of a connected MRC queue pair. Its answers go into `outbox`.
class MrcResponder {
 public:
  MrcResponder(MrcState& state, ControlQueues& outbox);

  void post_receive() { ++receives_; }
  /// An intact request, or a probe.
  void receive(const MrcDatagram& packet);
  void receive_trimmed(const MrcDatagram& packet, bool last_hop);

 private:
  struct Held {
    bool arrived = false;
    bool ends = false;
    std::optional<Completion> completion;
  };

  void receive_data(const MrcDatagram& packet);
  /// The syndrome of the NAK that it deserves, or 0.
  std::uint8_t fault_in(const MrcDatagram& packet) const;
  void place(const MrcDatagram& packet, std::size_t index);
  /// Moves cack over what has arrived. Returns whether a message has ended.
  bool complete(const MrcDatagram& packet);
  std::uint16_t timestamp_for(const MrcDatagram& packet) const;
  /// Adds a SACK or a NACK to the outbox, with the fields that both have.
  MrcDatagram& add_feedback(MrcOpcode opcode, const MrcDatagram& trigger);
  std::uint64_t bitmap_from(Psn base) const;
  void send_sack(const MrcDatagram& trigger);
  void send_nack(const MrcDatagram& packet, NackReason reason);
  void send_ack(const MrcDatagram& trigger, std::uint8_t syndrome, Psn psn);

  MrcState& state_;
  ControlQueues& outbox_;
  Psn cack_;
  Fifo<Held> held_;  ///< from the PSN after cack to the highest that has arrived
  std::size_t out_of_order_ = 0;
  std::uint32_t held_immediates_ = 0;
  Psn lowest_unsacked_;
  std::optional<Psn> asked_at_;  ///< of a packet with AR that overtook others
  std::uint64_t received_bytes_ = 0;
  std::size_t bytes_since_sack_ = 0;
  std::uint32_t msn_ = 0;
  std::uint32_t receives_ = 0;
  std::uint32_t receives_used_ = 0;
};

}  // namespace wireproof
