#pragma once

#include <array>
#include <vector>

#include "harness/wire/roce/crc32.h"

namespace wireproof {

inline constexpr std::size_t icrc_size = 4;

// Each function takes a RoCE packet from its IP header or GRH through its iCRC, with a whole BTH.

// The invariant CRC of annex A17 (CA17-22), in two steps. Finishing from another packet's first
// step gives that packet's iCRC if the two are equal after their BTHs.
std::uint32_t icrc_through_bth(Bytes packet);
std::uint32_t finish_icrc(std::uint32_t through_bth, Bytes packet, PendingCopy* copy = nullptr);

inline std::uint32_t compute_icrc(Bytes packet, PendingCopy* copy = nullptr) {
  return finish_icrc(icrc_through_bth(packet), packet, copy);
}

/// Takes only a packet's headers. `continue_crc32` over its payload and pad then gives the iCRC.
std::uint32_t icrc_through_headers(Bytes headers);

/// The iCRC is stored low byte first, unlike every other field.
inline std::uint32_t stored_icrc(Bytes packet) {
  return __builtin_bswap32(load<std::uint32_t>(packet, packet.size() - icrc_size));
}

inline void store_icrc(MutableBytes packet, std::uint32_t icrc) {
  store<icrc_size>(packet, packet.size() - icrc_size, __builtin_bswap32(icrc));
}

/// Gives the iCRC of packets that differ from a sample only in some bytes, without reading the
/// rest: CRC-32 is linear, so each of those bytes adds a term that depends on its value alone.
class IcrcPatch {
 public:
  IcrcPatch(Bytes sample, const std::vector<std::size_t>& varying_offsets);

  std::uint32_t icrc(Bytes packet) const {
    auto icrc = base_;
    for (const auto& byte : varying_) icrc ^= byte.term[packet[byte.offset]];
    return icrc;
  }

 private:
  struct VaryingByte {
    std::size_t offset;
    std::array<std::uint32_t, 256> term;
  };
  std::uint32_t base_ = 0;
  std::vector<VaryingByte> varying_;
};

}  // namespace wireproof
