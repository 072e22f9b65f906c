#include "harness/wire/neighbours/uet.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace wireproof {
namespace {

constexpr std::uint8_t uet_write = 1;

/// These are the PSN, both contexts, and the message id, which is never 0.
constexpr std::array uet_stream_fields{psn_field(4, 4), queue_pair_field(8, 2),
                                       queue_pair_field(10, 2), message_field(14, 2, 1, 0xffff)};

void write_uet_stream(MutableBytes header, std::uint32_t payload_size) {
  store_uet(header,
            {.type = UetHeaders::rud,
             .next = UetHeaders::standard_request,
             .offset = -1,
             .opcode = uet_write,
             .starts = true,
             .ends = true,
             .message_length = static_cast<std::uint32_t>(payload_size - uet_trailer_size)});
}

}  // namespace

const StreamProtocol uet_streams{"uet", 4793, 56, false, write_uet_stream, uet_stream_fields};

std::size_t UetHeaders::delivery_size() const {
  constexpr std::array<std::size_t, 15> sizes{2,  12, 12, 12, 8,  8,  4, 12,
                                              32, 40, 16, 16, 32, 16, 16};
  return type < sizes.size() ? sizes[type] : 2;
}

std::size_t UetHeaders::size() const {
  // The sources differ on the small response with data, so it is not read.
  constexpr std::array<std::size_t, 7> sizes{0, 20, 32, 44, 12, 20, 0};
  return delivery_size() + (is_known() && type != control && type != security ? sizes[next] : 0);
}

void store_uet(MutableBytes bytes, const UetHeaders& headers) {
  std::ranges::fill(bytes.first(headers.size()), 0);
  store<2>(bytes, 0, headers.type << 11 | headers.next << 7 | headers.flags);
  if (headers.delivery_size() >= 8) store<4>(bytes, 4, headers.psn);
  if (headers.delivery_size() >= 12) {
    store<2>(bytes, 2, headers.is_nack() ? headers.code << 8 : headers.offset);
    store<2>(bytes, 8, headers.source_id);
    store<2>(bytes, 10, headers.destination_id);
  }
  if (headers.is_ack() && headers.type != UetHeaders::ack) {
    store<2>(bytes, 14, headers.sack_offset);
    store<8>(bytes, 16, headers.bitmap);
  }
  if (headers.type == UetHeaders::control) store<4>(bytes, 12, headers.argument);
  if (headers.size() == headers.delivery_size()) return;
  const auto ses = bytes.subspan(headers.delivery_size());
  ses[0] = headers.opcode;
  ses[1] = headers.return_code;
  store<2>(ses, 2, headers.message);
  if (headers.next != UetHeaders::standard_request) return;
  store<1>(ses, 1, (headers.ends ? 2 : 0) | (headers.starts ? 1 : 0));
  if (!headers.starts)
    store<6>(ses, 34, std::uint64_t{headers.piece_length} << 32 | headers.message_offset);
  store<4>(ses, 40, headers.message_length);
}

UetHeaders load_uet(Bytes given) {
  std::array<std::uint8_t, 84> bytes{};
  copy_bytes(given.first(std::min(given.size(), bytes.size())), bytes.data());
  UetHeaders headers{static_cast<std::uint8_t>(bytes[0] >> 3),
                     static_cast<std::uint8_t>(load<unsigned, 2>(bytes, 0) >> 7 & 0xf),
                     static_cast<std::uint8_t>(bytes[1] & 0x7f)};
  if (headers.type == UetHeaders::security) return headers;
  if (headers.delivery_size() >= 8) headers.psn = load<std::uint32_t>(bytes, 4);
  if (headers.delivery_size() >= 12) {
    headers.is_nack() ? void(headers.code = bytes[2])
                      : void(headers.offset = load<std::int16_t>(bytes, 2));
    headers.source_id = load<std::uint16_t>(bytes, 8);
    headers.destination_id = load<std::uint16_t>(bytes, 10);
  }
  if (headers.is_ack() && headers.type != UetHeaders::ack) {
    headers.sack_offset = load<std::int16_t>(bytes, 14);
    headers.bitmap = load<std::uint64_t>(bytes, 16);
  }
  if (headers.type == UetHeaders::control) headers.argument = load<std::uint32_t>(bytes, 12);
  if (headers.size() == headers.delivery_size()) return headers;
  const auto ses = Bytes(bytes).subspan(headers.delivery_size());
  headers.opcode = ses[0] & 0x3f;
  if (headers.next >= UetHeaders::response) headers.return_code = ses[1] & 0x3f;
  headers.message = load<std::uint16_t>(ses, 2);
  if (headers.next != UetHeaders::standard_request) return headers;
  headers.starts = (ses[1] & 1) != 0;
  headers.ends = (ses[1] & 2) != 0;
  headers.piece_length = headers.starts ? 0 : load<std::uint16_t>(ses, 34) & 0x3fff;
  headers.message_offset = headers.starts ? 0 : load<std::uint32_t>(ses, 36);
  headers.message_length = load<std::uint32_t>(ses, 40);
  return headers;
}

std::string describe(const UetHeaders& headers) {
  auto text = fmt::format("type={} next={} flags={:#x} psn={} offset={} spdcid={} dpdcid={}",
                          headers.type, headers.next, headers.flags, headers.psn, headers.offset,
                          headers.source_id, headers.destination_id);
  if (headers.is_nack()) text += fmt::format(" code={:#x}", headers.code);
  if (headers.bitmap != 0)
    text += fmt::format(" sack_offset={} sack={:#x}", headers.sack_offset, headers.bitmap);
  if (headers.size() == headers.delivery_size()) return text;
  text += fmt::format(" opcode={} message={}", headers.opcode, headers.message);
  if (headers.next >= UetHeaders::response)
    text += fmt::format(" return={:#x}", headers.return_code);
  if (headers.next != UetHeaders::standard_request) return text;
  return text + fmt::format(" som={:d} eom={:d} at={} length={}", headers.starts, headers.ends,
                            headers.message_offset, headers.message_length);
}

}  // namespace wireproof
