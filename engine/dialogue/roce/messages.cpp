#include "engine/dialogue/roce/messages.h"

#include <fmt/core.h>

namespace wireproof {

Expected packet_with(Opcode opcode, Psn psn) {
  return {
      fmt::format("{}, PSN {}", info(opcode).name, psn.value()),
      [=](const RocePacket& packet) { return packet.bth.opcode == opcode && packet.psn() == psn; },
      psn};
}

RocePacket Ack::packet(const QpHandle& /*target*/) const {
  return {{.bth = {.opcode = Opcode::acknowledge, .mig_req = true, .psn = psn},
           .aeth = {credits, msn}}};
}

Ack::operator Expected() const {
  return {
      fmt::format("ACK, PSN {}", psn.value()),
      [wanted = psn](const RocePacket& heard) { return heard.is_ack() && heard.psn() == wanted; },
      psn};
}

Nak::operator Expected() const {
  return {describe(packet({})),
          [*this](const RocePacket& heard) {
            return heard.is_nak() && heard.aeth.syndrome == code && heard.psn() == psn;
          },
          psn};
}

std::vector<RocePacket> responses_to(const RocePacket& request, std::uint32_t pmtu,
                                     std::uint32_t msn, Bytes data) {
  const bool is_read = request.bth.opcode == Opcode::read_request;
  auto rest = is_read ? request.reth.length : 0;
  std::vector<RocePacket> responses(packets_for(rest, pmtu));
  for (std::size_t i = 0; i < responses.size(); ++i) {
    auto& response = responses[i] = Ack{request.psn() + i, msn}.packet({});
    response.bth.opcode = is_read ? data_opcode(Operation::read_response, i == 0, rest <= pmtu)
                                  : Opcode::atomic_acknowledge;
    response.payload.resize(std::min(rest, pmtu));
    const auto given = std::min(data.size(), response.payload.size());
    std::copy_n(data.begin(), given, response.payload.begin());
    data = data.subspan(given);
    rest -= std::min(rest, pmtu);
  }
  return responses;
}

}  // namespace wireproof
