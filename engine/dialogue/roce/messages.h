#pragma once

#include <functional>

#include "harness/agents/verbs.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

// Short forms of the packets that a dialogue sends or expects.

/// A request to the NIC's memory. Its payload is `size` bytes of `fill`.
template <Opcode default_opcode>
struct RequestOf {
  Opcode opcode = default_opcode;
  Psn psn;
  std::uint32_t size = 8;  ///< for a READ, what it asks for
  std::uint32_t offset = 0;
  std::optional<std::uint32_t> message_size;  ///< in the RETH, if it is not `size`
  std::uint8_t fill = 0xa5;
  bool ack_req = true;

  RocePacket packet(const QpHandle& target) const {
    RocePacket made;
    made.bth = {.opcode = opcode, .mig_req = true, .ack_req = ack_req, .psn = psn};
    made.reth = {target.address + offset, target.r_key, message_size.value_or(size)};
    made.atomic = {target.address + offset, target.r_key, 1};
    if (made.kind().carries_data()) made.payload.assign(size, fill);
    return made;
  }
};
using Request = RequestOf<Opcode::reserved>;
using WriteOnly = RequestOf<Opcode::write_only>;
using SendOnly = RequestOf<Opcode::send_only>;
using Read = RequestOf<Opcode::read_request>;
using FetchAdd = RequestOf<Opcode::fetch_add>;

/// What a dialogue waits for.
struct Expected {
  std::string text;
  std::function<bool(const RocePacket&)> matches;
  /// An ACK before this PSN is passed over, since a responder may acknowledge unasked.
  std::optional<Psn> psn;
};

/// Any packet with this opcode and PSN.
Expected packet_with(Opcode opcode, Psn psn);

struct Ack {
  Psn psn;
  std::uint32_t msn = 0;  ///< this and the credits are sent, and not expected
  std::uint8_t credits = ack_without_credits;

  RocePacket packet(const QpHandle& target) const;
  operator Expected() const;
};

struct Nak {
  std::uint8_t code = psn_sequence_error;
  Psn psn;
  std::uint32_t msn = 0;

  RocePacket packet(const QpHandle& target) const { return Ack{psn, msn, code}.packet(target); }
  operator Expected() const;
};

/// The responses to a READ request or an atomic, with `data` and then zeros.
std::vector<RocePacket> responses_to(const RocePacket& request, std::uint32_t pmtu,
                                     std::uint32_t msn, Bytes data = {});

}  // namespace wireproof
