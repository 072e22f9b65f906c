#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <vector>

#include "harness/wire/roce/roce.h"

namespace wireproof {

/// Most RoCE and MRC packets have the *shape* of an earlier one: the same size, and the same IP
/// header, UDP header and BTH, but for the IPv4 id and checksum, AckReq and the PSN. A decoder need
/// not read the rest of those headers again.
class PacketShape {
 public:
  /// Says whether the UDP source port and the flow label belong to a shape. MRC varies them.
  enum class Entropy { steady, varying };

  /// Becomes the shape of this packet, which has a BTH and nothing unusual before it.
  void take(EtherType type, Bytes packet, Entropy entropy);
  /// Makes it fit no packet.
  void forget() { packet_size_ = SIZE_MAX; }

  bool fits(EtherType type, Bytes packet) const {
    if (packet.size() != packet_size_ || type != type_) return false;
    const auto difference_at = [&](std::size_t index) {
      Vector arrived;
      std::memcpy(&arrived, &packet[index * sizeof arrived], sizeof arrived);
      return (arrived ^ bytes_[index]) & mask_[index];
    };
    auto difference = difference_at(0) | difference_at(1) | difference_at(2);
    if (type == EtherType::ipv6) difference |= difference_at(3);
    return (difference[0] | difference[1]) == 0;
  }

 private:
  using Vector [[gnu::vector_size(16)]] = std::uint64_t;
  /// Three vectors hold the headers of a packet over IPv4, and four those of one over IPv6.
  static constexpr std::size_t most_vectors = 4;

  std::array<Vector, most_vectors> bytes_{};
  std::array<Vector, most_vectors> mask_{};  ///< It has the bits that belong to the shape.
  std::size_t packet_size_ = SIZE_MAX;
  EtherType type_{};
};

/// The wire and the checkers remember the shapes of the packets to this many queue pairs.
inline constexpr std::size_t watched_queue_pairs = 64;

/// Holds a `Slot` for each opcode and queue pair, in which a decoder keeps the latest shape. Others
/// may share a slot, which is only slower.
template <class Slot>
class ShapeSlots {
 public:
  /// It has room for this many consecutive queue pairs.
  explicit ShapeSlots(std::size_t queue_pairs)
      : slots_(std::bit_ceil(queue_pairs) * slots_per_queue_pair), index_mask_(slots_.size() - 1) {}

  /// Takes any bytes, and reads them where a usual packet has its opcode and queue pair.
  Slot& slot_for(EtherType type, Bytes packet) {
    const auto version = type == EtherType::ipv6 ? IpVersion::v6 : IpVersion::v4;
    const auto bth = ip_header_size(version) + udp_header_size;
    if (packet.size() < bth + bth_size) return slots_.front();
    const std::size_t low_half_of_qp = load<std::uint16_t>(packet, bth + bth_qp_offset + 1);
    return slots_[(low_half_of_qp * slots_per_queue_pair + packet[bth]) & index_mask_];
  }
  std::span<Slot> all() { return slots_; }

 private:
  /// The opcodes of the WRITEs and of their answers differ in their low four bits.
  static constexpr std::size_t slots_per_queue_pair = 16;

  std::vector<Slot> slots_;
  std::size_t index_mask_;
};

}  // namespace wireproof
