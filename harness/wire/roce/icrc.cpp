#include "harness/wire/roce/icrc.h"

#include <algorithm>
#include <cstring>

#include "harness/wire/roce/roce.h"

namespace wireproof {

namespace {

constexpr std::uint8_t bth_next_header = 0x1b;  // in the GRH of RoCEv1, which has no UDP

bool has_udp(Bytes packet) { return is_ipv4(packet) || packet[6] != bth_next_header; }

std::size_t bth_offset(Bytes packet) {
  const std::size_t network = is_ipv4(packet) ? 4 * (packet[0] & 0xf) : 40;
  return has_udp(packet) ? network + udp_header_size : network;
}

/// The iCRC starts with this many bytes of ones, which stand for InfiniBand's local route header.
constexpr std::size_t lead_size = 8;
constexpr std::size_t longest_ipv4_header = 60;
/// It holds the lead and the headers through the BTH.
using Head = std::array<std::uint8_t, lead_size + longest_ipv4_header + udp_header_size + bth_size>;

/// IBTA CA17-22: returns ones in the place of each field that may change on the way.
constexpr Head variant_fields(bool over_ipv4, bool over_udp, std::size_t bth) {
  Head ones{};
  const auto set = [&](std::initializer_list<std::size_t> offsets) {
    for (const auto offset : offsets) ones[lead_size + offset] = 0xff;
  };
  std::fill_n(ones.begin(), lead_size, 0xff);
  if (over_ipv4) {
    set({1, 8, 10, 11});  // These are the TOS, the TTL and the checksum.
  } else {
    ones[lead_size] = 0x0f;
    set({1, 2, 3, 7});  // These are the traffic class, the flow label and the hop limit.
  }
  const auto udp_checksum = bth - udp_header_size + udp_checksum_offset;
  if (over_udp) set({udp_checksum, udp_checksum + 1});
  constexpr std::size_t fecn_and_becn_offset = 4;
  set({bth + fecn_and_becn_offset});
  return ones;
}

/// Returns the CRC of the lead and the first `size` bytes of the packet, with the `ones` set.
inline std::uint32_t crc_of_head(Bytes packet, std::size_t size, const Head& ones) {
  // ISA-L reads 16 bytes at a time, and would have to wait for stores that are narrower.
  using Block [[gnu::vector_size(16)]] = std::uint64_t;
  Head head;
  const auto store_block = [&](std::size_t offset, Block block) {
    Block mask;
    std::memcpy(&mask, &ones[offset], sizeof mask);
    block |= mask;
    std::memcpy(&head[offset], &block, sizeof block);
  };
  std::uint64_t first_word = 0;
  std::memcpy(&first_word, packet.data(), sizeof first_word);
  store_block(0, Block{0, first_word});
  const auto end = lead_size + size;
  auto offset = sizeof(Block);
  for (Block block; offset + sizeof block <= end; offset += sizeof block) {
    std::memcpy(&block, &packet[offset - lead_size], sizeof block);
    store_block(offset, block);
  }
  for (; offset < end; ++offset) head[offset] = packet[offset - lead_size] | ones[offset];
  return continue_crc32(0, Bytes(head).first(end));
}

}  // namespace

[[gnu::flatten]] std::uint32_t icrc_through_bth(Bytes packet) {
  constexpr auto after_ipv4 = ip_header_size(IpVersion::v4) + udp_header_size;
  constexpr auto after_ipv6 = ip_header_size(IpVersion::v6) + udp_header_size;
  static constexpr auto usual_ipv4 = variant_fields(true, true, after_ipv4);
  static constexpr auto usual_ipv6 = variant_fields(false, true, after_ipv6);
  const auto bth = bth_offset(packet);
  if (is_ipv4(packet) && bth == after_ipv4) return crc_of_head(packet, bth + bth_size, usual_ipv4);
  if (!is_ipv4(packet) && bth == after_ipv6) return crc_of_head(packet, bth + bth_size, usual_ipv6);
  return crc_of_head(packet, bth + bth_size, variant_fields(is_ipv4(packet), has_udp(packet), bth));
}

std::uint32_t icrc_through_headers(Bytes headers) {
  return continue_crc32(icrc_through_bth(headers), headers.subspan(bth_offset(headers) + bth_size));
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
