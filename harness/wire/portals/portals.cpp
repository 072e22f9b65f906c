#include "harness/wire/portals/portals.h"

#include <fmt/core.h>

namespace wireproof {
namespace {

constexpr std::uint8_t request_kind = 0;
constexpr std::uint8_t response_kind = 1;
constexpr std::size_t operand_offset = 49;

template <class Enum>
constexpr unsigned code(Enum value) {
  return static_cast<unsigned>(value);
}

}  // namespace

Buffer encode_portals_packet(const PtlPacketHeader& header, Bytes chunk) {
  Buffer packet(portals_header_size);
  store_little<4>(packet, 0, portals_magic);
  store_little<2>(packet, 4, header.sequence);
  store_little<2>(packet, 6, header.expected);
  store_little<2>(packet, 8, header.channel);
  packet[10] = header.flags;
  append(packet, chunk);
  return packet;
}

std::optional<PtlPacketHeader> decode_portals_packet(Bytes payload) {
  if (payload.size() < portals_header_size || load_little<4>(payload, 0) != portals_magic)
    return std::nullopt;
  const auto field = [&](std::size_t offset) {
    return static_cast<std::uint16_t>(load_little<2>(payload, offset));
  };
  return PtlPacketHeader{field(4), field(6), field(8), payload[10]};
}

Buffer encode_portals_message(const PtlRequest& request, Bytes data) {
  Buffer message(request.header_size());
  message[0] = request_kind;
  store_little<8>(message, 8, request.header_data);
  store_little<8>(message, 16, request.bits);
  store_little<8>(message, 24, request.offset);
  store_little<4>(message, 32, request.length);
  store_little<4>(message, 36, request.serial);
  store_little<4>(message, 40, request.cookie);
  store<4>(message, 44,
           code(request.command) << 24 | code(request.op) << 16 | code(request.type) << 8 |
               code(request.ack));
  message[48] = request.table;
  if (request.command == PtlCommand::swap)
    store_little<8>(message, operand_offset, request.operand);
  append(message, data);
  return message;
}

Buffer encode_portals_message(const PtlResponse& response, Bytes data) {
  Buffer message(PtlResponse::header_size);
  message[0] = response_kind;
  store_little<8>(message, 8, response.offset);
  store_little<4>(message, 16, response.length);
  store_little<4>(message, 20, response.serial);
  store_little<4>(message, 24, response.cookie);
  store<3>(message, 28, code(response.list) << 16 | code(response.fail) << 8 | code(response.ack));
  append(message, data);
  return message;
}

std::optional<PtlRequest> decode_portals_request(Bytes chunk) {
  if (chunk.size() < PtlRequest().header_size() || chunk[0] != request_kind ||
      chunk[44] > code(PtlCommand::swap)) {
    return std::nullopt;
  }
  const auto word = [&](std::size_t offset) {
    return static_cast<std::uint32_t>(load_little<4>(chunk, offset));
  };
  PtlRequest request{.command = load<PtlCommand>(chunk, 44),
                     .table = chunk[48],
                     .bits = load_little<8>(chunk, 16),
                     .offset = load_little<8>(chunk, 24),
                     .length = word(32),
                     .header_data = load_little<8>(chunk, 8),
                     .ack = load<PtlAck>(chunk, 47),
                     .op = load<PtlOp>(chunk, 45),
                     .type = load<PtlType>(chunk, 46),
                     .serial = word(36),
                     .cookie = word(40)};
  if (chunk.size() < request.header_size()) return std::nullopt;
  if (request.command == PtlCommand::swap) request.operand = load_little<8>(chunk, operand_offset);
  return request;
}

std::optional<PtlResponse> decode_portals_response(Bytes chunk) {
  if (chunk.size() < PtlResponse::header_size || chunk[0] != response_kind) return std::nullopt;
  const auto word = [&](std::size_t offset) {
    return static_cast<std::uint32_t>(load_little<4>(chunk, offset));
  };
  return PtlResponse{load_little<8>(chunk, 8),
                     word(16),
                     word(20),
                     word(24),
                     load<PtlList>(chunk, 28),
                     load<PtlFail>(chunk, 29),
                     load<PtlAck>(chunk, 30)};
}

std::string describe(const PtlPacketHeader& header) {
  return fmt::format("seq={} ack={} vc={} flags={}", header.sequence, header.expected,
                     header.channel, header.flags);
}

std::string describe(const PtlRequest& request) {
  return fmt::format(
      "query hdr={:#x} bits={:#x} roffset={} rlength={} serial={} cookie={} cmd={} aop={} atype={} "
      "ackreq={} pt={}",
      request.header_data, request.bits, request.offset, request.length, request.serial,
      request.cookie, code(request.command), code(request.op), code(request.type),
      code(request.ack), request.table);
}

std::string describe(const PtlResponse& response) {
  return fmt::format("reply offset={} mlength={} serial={} cookie={} list={} fail={} ackreq={}",
                     response.offset, response.length, response.serial, response.cookie,
                     code(response.list), code(response.fail), code(response.ack));
}

}  // namespace wireproof
