#pragma once

#include <functional>

#include "harness/agents/verbs.h"
#include "harness/wire/roce/roce_packet.h"

namespace wireproof {

// These are short forms of the packets that a RoCE dialogue sends or expects.

/// A request to the NIC's memory. Its payload is `size` bytes of `fill`.
template <Opcode default_opcode>
struct RequestOf {
  Opcode opcode = default_opcode;
  Psn psn;
  std::uint32_t size = 8;  ///< For a READ, this is how much it asks for.
  std::uint32_t offset = 0;
  std::optional<std::uint32_t> message_size;  ///< The RETH states this, if it is not `size`.
  std::uint8_t fill = 0xa5;
  bool ack_req = true;

  RocePacket packet(const QpHandle& target) const {
    const auto address = target.address + offset;
    RocePacket made;
    made.bth = {.opcode = opcode, .mig_req = true, .ack_req = ack_req, .psn = psn};
    made.reth = {
        .virtual_address = address, .r_key = target.r_key, .length = message_size.value_or(size)};
    made.atomic = {.virtual_address = address, .r_key = target.r_key, .swap_or_add = 1};
    if (made.kind().carries_data()) made.payload.assign(size, fill);
    return made;
  }
};
using Request = RequestOf<Opcode::reserved>;
using WriteOnly = RequestOf<Opcode::write_only>;
using SendOnly = RequestOf<Opcode::send_only>;
using Read = RequestOf<Opcode::read_request>;
using FetchAdd = RequestOf<Opcode::fetch_add>;

/// The packet that a dialogue waits for.
struct Expected {
  std::string text;
  std::function<bool(const RocePacket&)> matches;
  /// An ACK before this PSN is passed over, since a responder may acknowledge unasked.
  std::optional<Psn> psn;
};

/// Expects any packet with this opcode and PSN.
Expected packet_with(Opcode opcode, Psn psn);
/// Expects one of two packets.
Expected either(const Expected& one, const Expected& other);
/// Has the finding say what the packet answers, as in "the duplicate".
Expected answer_to(const std::string& cause, Expected expected);

/// An ACK to send or to expect. Of one that is expected, only the PSN is compared.
struct Ack {
  Psn psn;
  std::uint32_t msn = 0;
  std::uint8_t credits = ack_without_credits;

  RocePacket packet(const QpHandle& target) const;
  operator Expected() const;
};

/// A NAK to send or to expect. Of one that is expected, the MSN is not compared.
struct Nak {
  std::uint8_t code = psn_sequence_error;
  Psn psn;
  std::uint32_t msn = 0;

  RocePacket packet(const QpHandle& target) const;
  operator Expected() const;
};

/// Returns the syndrome of an RNR NAK that asks for the wait with this code.
constexpr std::uint8_t rnr_syndrome(unsigned wait_code) {
  return static_cast<std::uint8_t>(rnr_nak | wait_code);
}

/// Returns the responses to a READ request or an atomic, which carry `data` and then zeros.
std::vector<RocePacket> responses_to(const RocePacket& request, std::uint32_t pmtu,
                                     std::uint32_t msn, Bytes data = {});

}  // namespace wireproof
