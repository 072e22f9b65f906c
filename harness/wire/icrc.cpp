#include "harness/wire/icrc.h"

#include <isa-l/crc.h>

#include <algorithm>

#include "harness/wire/udp.h"

namespace wireproof {

std::uint32_t compute_icrc(Bytes packet) {
  constexpr std::size_t lead = 8;  // ones that stand for InfiniBand's local route header
  constexpr std::size_t bth_variant_byte = 4;
  const bool v4 = packet[0] >> 4 == 4;
  const std::size_t udp = v4 ? 4 * (packet[0] & 0xf) : 40;
  const auto head_size = udp + udp_header_size + bth_variant_byte + 1;

  std::array<std::uint8_t, lead + 60 + udp_header_size + bth_variant_byte + 1> head{};
  const auto masked = MutableBytes(head).subspan(lead, head_size);
  store<lead>(head, 0, ~std::uint64_t{0});
  std::ranges::copy(packet.first(head_size), masked.begin());
  if (v4) {
    masked[1] = masked[8] = masked[10] = masked[11] = 0xff;  // TOS, TTL, checksum
  } else {
    masked[0] |= 0x0f;
    masked[1] = masked[2] = masked[3] = masked[7] = 0xff;  // class, flow label, hop limit
  }
  store<2>(masked, udp + udp_checksum_offset, 0xffff);
  masked.back() = 0xff;

  const auto rest = packet.subspan(head_size, packet.size() - head_size - icrc_size);
  return crc32_gzip_refl(crc32_gzip_refl(0, head.data(), lead + head_size), rest.data(),
                         rest.size());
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
