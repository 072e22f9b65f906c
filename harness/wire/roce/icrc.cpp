#include "harness/wire/roce/icrc.h"

#include <algorithm>
#include <cstring>

#include "harness/wire/roce/roce.h"

namespace wireproof {

namespace {

constexpr std::uint8_t bth_next_header = 0x1b;  // in the GRH of RoCEv1, which has no UDP

bool is_ipv4(Bytes packet) { return packet[0] >> 4 == 4; }
bool has_udp(Bytes packet) { return is_ipv4(packet) || packet[6] != bth_next_header; }

std::size_t bth_offset(Bytes packet) {
  const std::size_t network = is_ipv4(packet) ? 4 * (packet[0] & 0xf) : 40;
  return has_udp(packet) ? network + udp_header_size : network;
}

}  // namespace

std::uint32_t icrc_through_headers(Bytes headers) {
  constexpr std::size_t lead = 8;  // ones that stand for InfiniBand's local route header
  constexpr std::size_t longest_headers = 60 + udp_header_size + bth_size + 48;
  const auto bth = bth_offset(headers);
  std::array<std::uint8_t, lead + longest_headers> head;
  const auto masked = MutableBytes(head).subspan(lead).first(headers.size());
  store<lead>(head, 0, ~std::uint64_t{0});
  std::memcpy(masked.data(), headers.data(), headers.size());
  if (is_ipv4(headers)) {
    masked[1] = masked[8] = masked[10] = masked[11] = 0xff;  // TOS, TTL, checksum
  } else {
    masked[0] |= 0x0f;
    masked[1] = masked[2] = masked[3] = masked[7] = 0xff;  // class, flow label, hop limit
  }
  if (has_udp(headers)) store<2>(masked, bth - udp_header_size + udp_checksum_offset, 0xffff);
  masked[bth + 4] = 0xff;
  return continue_crc32(0, Bytes(head).first(lead + masked.size()));
}

std::uint32_t icrc_through_bth(Bytes packet) {
  return icrc_through_headers(packet.first(bth_offset(packet) + bth_size));
}

std::uint32_t finish_icrc(std::uint32_t through_bth, Bytes packet, PendingCopy* copy) {
  const auto rest = packet.first(packet.size() - icrc_size).subspan(bth_offset(packet) + bth_size);
  return continue_crc32(through_bth, rest, copy);
}

IcrcPatch::IcrcPatch(Bytes sample, const std::vector<std::size_t>& varying_offsets) {
  Buffer packet(sample.begin(), sample.end());
  for (const auto offset : varying_offsets) packet[offset] = 0;
  base_ = compute_icrc(packet);
  for (const auto offset : varying_offsets) {
    auto& term = varying_.emplace_back(VaryingByte{offset, {}}).term;
    for (unsigned bit = 1; bit < term.size(); bit <<= 1) {
      packet[offset] = static_cast<std::uint8_t>(bit);
      const auto bit_term = compute_icrc(packet) ^ base_;
      for (unsigned lower = 0; lower < bit; ++lower) term[bit | lower] = bit_term ^ term[lower];
    }
    packet[offset] = 0;
  }
}

}  // namespace wireproof
