#pragma once

#include <deque>

#include "generators/roce/rc_requester.h"

namespace wireproof {

/// The answering half of an RC queue pair. It does no I/O.
class RcResponder {
 public:
  explicit RcResponder(RcState& state) : state_(state) {}

  /// One receive buffer.
  void post(const Work& buffer) { buffers_.push_back(buffer); }
  void receive(const RocePacket& request);

  bool has_response() const { return !responses_.empty(); }
  RocePacket next();

  Psn expected() const { return Psn(state_.settings.receive_psn) + taken_; }

 private:
  /// A NAK's syndrome, or nothing if the request was executed.
  using Refusal = std::optional<std::uint8_t>;

  /// The part of the memory that the rest of a SEND or WRITE may fill.
  struct OpenMessage {
    Operation operation = Operation::unknown;
    std::size_t offset = 0;
    std::size_t room = 0;
    std::uint32_t received = 0;
  };

  void repeat(const RocePacket& request);
  void withdraw_read_responses(Psn from);
  Refusal check_form(const RocePacket& request) const;
  Refusal take_data(const RocePacket& request);
  Refusal answer_read(const RocePacket& request);
  Refusal execute_atomic(const RocePacket& request);
  std::optional<std::size_t> offset_of(const Reth& range) const;
  RocePacket& respond(Opcode opcode, Psn psn, std::uint8_t syndrome = ack_without_credits);

  RcState& state_;
  Fifo<Work> buffers_;
  std::uint32_t buffers_used_ = 0;
  std::uint64_t taken_ = 0;  ///< PSNs
  std::uint32_t msn_ = 0;
  bool awaiting_resend_ = false;  ///< after a NAK, so later requests are dropped in silence
  std::optional<OpenMessage> open_;
  std::deque<RocePacket> atomic_results_;
  Fifo<RocePacket> responses_;
};

}  // namespace wireproof
