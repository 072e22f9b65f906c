#include "harness/wire/neighbours/veroce.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace wireproof {
namespace {

constexpr std::uint32_t veroce_resent_bit = 0x40'000000;
constexpr std::size_t sacketh_offset = bth_size + 8;

bool has_stamps(const VeroceHeaders& headers) {
  return headers.opcode == VeroceHeaders::rtt_request ||
         headers.opcode == VeroceHeaders::rtt_response;
}

bool is_veroce_write(const VeroceHeaders& headers) {
  return headers.is_data() && headers.kind().operation == Operation::write;
}

constexpr std::array veroce_stream_fields{queue_pair_field(5, 3), psn_field(9, 3),
                                          message_field(bth_size + 1, 3, 1)};

void write_veroce_stream(MutableBytes header, std::uint32_t payload_size) {
  store_veroce(header,
               {.opcode = static_cast<std::uint8_t>(Opcode::write_only), .length = payload_size});
  header[1] = static_cast<std::uint8_t>(pad_for(payload_size) << 4);
}

}  // namespace

const StreamProtocol veroce_streams{
    "veroce", 4794, bth_size + 4 + reth_size, true, write_veroce_stream, veroce_stream_fields};

std::size_t VeroceHeaders::size() const {
  if (is_feedback()) return sacketh_offset + (is_sack() ? 20 : 0);
  if (is_veroce_write(*this)) return bth_size + 4 + reth_size + (kind().begins ? 0 : 4);
  return bth_size + (has_stamps(*this) ? 20 : is_data() ? 4 : 0);
}

void store_veroce(MutableBytes bytes, const VeroceHeaders& headers) {
  std::ranges::fill(bytes.first(headers.size()), 0);
  store<4>(bytes, 0, std::uint32_t{headers.opcode} << 24 | 0xffff);
  store<4>(bytes, 4, headers.qp);
  store<4>(bytes, 8, headers.psn | (headers.resent ? veroce_resent_bit : 0));
  if (headers.is_data()) store<4>(bytes, bth_size, headers.message);
  if (is_veroce_write(headers)) store<4>(bytes, bth_size + reth_size, headers.length);
  if (headers.is_feedback())
    store<4>(bytes, bth_size, std::uint32_t{headers.aeth.syndrome} << 24 | headers.aeth.msn);
  for (std::size_t i = 0; i < 4 && has_stamps(headers); ++i)
    store<4>(bytes, bth_size + 4 + 4 * i, headers.stamps[i]);
  if (!headers.is_sack()) return;
  store<4>(bytes, sacketh_offset, std::uint32_t{headers.sack_length} << 24 | headers.sack_start);
  store<8>(bytes, sacketh_offset + 4, (headers.bitmap >> 64).to_ullong());
  store<8>(bytes, sacketh_offset + 12, (headers.bitmap << 64 >> 64).to_ullong());
}

VeroceHeaders load_veroce(Bytes given) {
  std::array<std::uint8_t, 40> bytes{};
  copy_bytes(given.first(std::min(given.size(), bytes.size())), bytes.data());
  const auto low24 = [&](std::size_t offset) { return load<std::uint32_t, 3>(bytes, offset + 1); };
  VeroceHeaders headers{bytes[0], low24(4), low24(8),
                        (load<std::uint32_t>(bytes, 8) & veroce_resent_bit) != 0};
  if (headers.is_data()) headers.message = low24(bth_size);
  if (is_veroce_write(headers)) headers.length = load<std::uint32_t>(bytes, bth_size + reth_size);
  if (headers.is_feedback()) headers.aeth = {bytes[bth_size], low24(bth_size)};
  for (std::size_t i = 0; i < 4 && has_stamps(headers); ++i)
    headers.stamps[i] = load<std::uint32_t>(bytes, bth_size + 4 + 4 * i);
  if (!headers.is_sack()) return headers;
  headers.sack_length = bytes[sacketh_offset];
  headers.sack_start = low24(sacketh_offset);
  headers.bitmap = std::bitset<128>(load<std::uint64_t>(bytes, sacketh_offset + 4)) << 64 |
                   std::bitset<128>(load<std::uint64_t>(bytes, sacketh_offset + 12));
  return headers;
}

std::string describe(const VeroceHeaders& headers) {
  auto text = fmt::format("opcode={:#x} qp={} psn={}", headers.opcode, headers.qp, headers.psn);
  if (headers.is_data())
    text += fmt::format(" resent={:d} message={}", headers.resent, headers.message);
  if (headers.is_feedback())
    text += fmt::format(" syndrome={:#x} msn={}", headers.aeth.syndrome, headers.aeth.msn);
  if (headers.is_sack())
    text += fmt::format(" start={} length={} received={}", headers.sack_start, headers.sack_length,
                        headers.bitmap.count());
  return has_stamps(headers) ? text + fmt::format(" stamps={}", fmt::join(headers.stamps, ","))
                             : text;
}

}  // namespace wireproof
