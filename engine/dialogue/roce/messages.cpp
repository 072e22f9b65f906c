#include "engine/dialogue/roce/messages.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

RocePacket response(Opcode opcode, Psn psn, const Aeth& aeth) {
  RocePacket made;
  made.bth = {.opcode = opcode, .mig_req = true, .psn = psn};
  made.aeth = aeth;
  return made;
}

}  // namespace

Expected packet_with(Opcode opcode, Psn psn) {
  const auto matches = [=](const RocePacket& packet) {
    return packet.bth.opcode == opcode && packet.psn() == psn;
  };
  return {.text = fmt::format("{}, PSN {}", info(opcode).name, psn.value()),
          .matches = matches,
          .psn = psn};
}

Expected either(const Expected& one, const Expected& other) {
  const auto matches = [one, other](const RocePacket& packet) {
    return one.matches(packet) || other.matches(packet);
  };
  return {.text = one.text + ", or " + other.text, .matches = matches};
}

Expected answer_to(const std::string& cause, Expected expected) {
  expected.text += ", in answer to " + cause;
  return expected;
}

RocePacket Ack::packet(const QpHandle& /*target*/) const {
  return response(Opcode::acknowledge, psn, {.syndrome = credits, .msn = msn});
}

Ack::operator Expected() const {
  const auto matches = [wanted = psn](const RocePacket& received) {
    return received.is_ack() && received.psn() == wanted;
  };
  return {.text = fmt::format("ACK, PSN {}", psn.value()), .matches = matches, .psn = psn};
}

RocePacket Nak::packet(const QpHandle& /*target*/) const {
  return response(Opcode::acknowledge, psn, {.syndrome = code, .msn = msn});
}

Nak::operator Expected() const {
  const auto matches = [*this](const RocePacket& received) {
    return received.is_nak() && received.aeth.syndrome == code && received.psn() == psn;
  };
  return {.text = describe(packet({})), .matches = matches, .psn = psn};
}

std::vector<RocePacket> responses_to(const RocePacket& request, std::uint32_t pmtu,
                                     std::uint32_t msn, Bytes data) {
  if (request.bth.opcode != Opcode::read_request)
    return {response(Opcode::atomic_acknowledge, request.psn(), {.msn = msn})};
  auto left = request.reth.length;
  std::vector<RocePacket> responses(packets_for(left, pmtu));
  for (std::size_t i = 0; i < responses.size(); ++i) {
    const auto opcode = data_opcode(Operation::read_response, i == 0, left <= pmtu);
    responses[i] = response(opcode, request.psn() + i, {.msn = msn});
    auto& payload = responses[i].payload;
    payload.resize(std::min(left, pmtu));
    const auto given = std::min(data.size(), payload.size());
    std::copy_n(data.begin(), given, payload.begin());
    data = data.subspan(given);
    left -= std::min(left, pmtu);
  }
  return responses;
}

}  // namespace wireproof
