#include "harness/wire/roce/icrc.h"

#include <isa-l/crc.h>

#include <algorithm>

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

std::uint32_t crc32_of(Bytes bytes) { return crc32_gzip_refl(0, bytes.data(), bytes.size()); }

std::uint32_t icrc_through_bth(Bytes packet) {
  constexpr std::size_t lead = 8;  // ones that stand for InfiniBand's local route header
  const auto bth = bth_offset(packet);
  std::array<std::uint8_t, lead + 60 + udp_header_size + bth_size> head{};
  const auto masked = MutableBytes(head).subspan(lead, bth + bth_size);
  store<lead>(head, 0, ~std::uint64_t{0});
  copy_bytes(packet.first(masked.size()), masked.data());
  if (is_ipv4(packet)) {
    masked[1] = masked[8] = masked[10] = masked[11] = 0xff;  // TOS, TTL, checksum
  } else {
    masked[0] |= 0x0f;
    masked[1] = masked[2] = masked[3] = masked[7] = 0xff;  // class, flow label, hop limit
  }
  if (has_udp(packet)) store<2>(masked, bth - udp_header_size + udp_checksum_offset, 0xffff);
  masked[bth + 4] = 0xff;
  return crc32_gzip_refl(0, head.data(), lead + masked.size());
}

std::uint32_t finish_icrc(std::uint32_t through_bth, Bytes packet) {
  const auto rest = packet.first(packet.size() - icrc_size).subspan(bth_offset(packet) + bth_size);
  return crc32_gzip_refl(through_bth, rest.data(), rest.size());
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
