#include "harness/wire/neighbours/unified_bus.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace wireproof {
namespace {

constexpr std::size_t ub_bitmap_offset = UbHeaders::fixed_size + 4;

/// These are both channels, the PSN, the message's number and the transaction's.
constexpr std::array ub_stream_fields{queue_pair_field(2, 3), queue_pair_field(5, 3),
                                      psn_field(9, 3), message_field(13, 3, 0),
                                      message_field(UbHeaders::fixed_size + 2, 2, 0)};

void write_ub_stream(MutableBytes header, std::uint32_t /*payload_size*/) {
  constexpr std::uint8_t write_opcode = 3;
  store_ub(header, {UbHeaders::data, true});
  header[UbHeaders::fixed_size] = write_opcode;
}

}  // namespace

const StreamProtocol ub_streams{
    "ub", 4792, UbHeaders::fixed_size + 8, false, write_ub_stream, ub_stream_fields};

void store_ub(MutableBytes bytes, const UbHeaders& headers) {
  std::ranges::fill(bytes.first(headers.size()), 0);
  store<1>(bytes, 0, (headers.last ? 0x80 : 0) | headers.opcode);
  store<3>(bytes, 2, headers.source);
  store<3>(bytes, 5, headers.destination);
  store<3>(bytes, 9, headers.psn);
  store<1>(bytes, 12, headers.status << 5);
  store<3>(bytes, 13, headers.message);
  if (headers.opcode == UbHeaders::sack) bytes[UbHeaders::fixed_size] = headers.size_code;
  for (std::size_t bit = 0; bit < headers.bitmap_size(); ++bit) {
    if (!headers.bitmap[bit]) continue;
    bytes[ub_bitmap_offset + bit / 8] |= static_cast<std::uint8_t>(1 << bit % 8);
    store<3>(bytes, UbHeaders::fixed_size + 1, headers.psn + bit);  // the highest
  }
}

UbHeaders load_ub(Bytes given) {
  std::array<std::uint8_t, ub_bitmap_offset + 128> bytes{};
  copy_bytes(given.first(std::min(given.size(), bytes.size())), bytes.data());
  const auto field = [&](std::size_t offset) { return load<std::uint32_t, 3>(bytes, offset); };
  UbHeaders headers{
      static_cast<std::uint8_t>(bytes[0] & 0x7f), bytes[0] >= 0x80, field(2), field(5), field(9),
      static_cast<std::uint8_t>(bytes[12] >> 5),  field(13)};
  if (headers.opcode == UbHeaders::sack) headers.size_code = bytes[UbHeaders::fixed_size] & 7;
  for (std::size_t bit = 0; bit < headers.bitmap_size(); ++bit)
    headers.bitmap[bit] = (bytes[ub_bitmap_offset + bit / 8] >> bit % 8 & 1) != 0;
  return headers;
}

std::string describe(const UbHeaders& headers) {
  const auto text = fmt::format("opcode={} last={:d} from={} to={} psn={} status={} message={}",
                                headers.opcode, headers.last, headers.source, headers.destination,
                                headers.psn, headers.status, headers.message);
  return headers.bitmap_size() == 0 ? text
                                    : text + fmt::format(" received={}", headers.bitmap.count());
}

}  // namespace wireproof
