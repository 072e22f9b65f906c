#pragma once

#include <optional>

#include "harness/wire/ip/udp.h"
#include "harness/wire/roce/icrc.h"
#include "harness/wire/roce/roce_opcodes.h"

namespace wireproof {

inline constexpr std::uint16_t roce_port = 4791;
inline constexpr std::size_t bth_size = 12;
inline constexpr std::size_t bth_qp_offset = 5;
inline constexpr std::size_t bth_psn_offset = 9;
inline constexpr std::size_t reth_size = 16;
inline constexpr std::size_t largest_pmtu = 4096;
inline constexpr std::uint32_t longest_pad = 3;

/// A packet sequence number: 24 bits that wrap.
class Psn {
 public:
  constexpr Psn() = default;
  constexpr explicit Psn(std::uint64_t value)
      : value_(static_cast<std::uint32_t>(value & 0xffffff)) {}

  constexpr std::uint32_t value() const { return value_; }
  constexpr Psn operator+(std::uint64_t count) const { return Psn(value_ + count); }
  /// How far this lies after `other`, by the shorter way round; negative if before.
  constexpr std::int32_t operator-(Psn other) const {
    return static_cast<std::int32_t>((value_ - other.value_) << 8) >> 8;
  }
  bool operator==(const Psn&) const = default;

 private:
  std::uint32_t value_ = 0;
};

/// Base transport header.
struct Bth {
  Opcode opcode{};
  bool solicited = false;
  bool mig_req = false;
  std::uint8_t pad_count = 0;
  std::uint8_t version = 0;
  std::uint16_t p_key = 0xffff;
  std::uint8_t congestion = 0;  ///< FECN, BECN and six reserved bits, all outside the iCRC
  std::uint32_t destination_qp = 0;
  bool ack_req = false;
  Psn psn;
  bool operator==(const Bth&) const = default;
};

/// RDMA extended transport header.
struct Reth {
  std::uint64_t virtual_address = 0;
  std::uint32_t r_key = 0;
  std::uint32_t length = 0;
  bool operator==(const Reth&) const = default;
};

constexpr std::size_t pad_for(std::size_t payload_size) { return (4 - payload_size % 4) % 4; }

void store_bth(MutableBytes bytes, const Bth& bth);
/// Changes the pad count of a BTH that has been stored.
inline void store_pad_count(MutableBytes bth, std::size_t pad_count) {
  constexpr unsigned without_pad_count = 0xcf;
  bth[1] = static_cast<std::uint8_t>((bth[1] & without_pad_count) | pad_count << 4);
}
void store_reth(MutableBytes bytes, const Reth& reth);
void append(Buffer& buffer, const Bth& bth);
void append(Buffer& buffer, const Reth& reth);

/// An IP packet: UDP with checksum 0, the BTH with its pad count set, `body` (extension headers
/// and payload), the pad and the iCRC.
Buffer encode_roce_packet(const IpHeader& ip, std::uint16_t source_port, Bth bth, Bytes body);

/// From at least `bth_size` bytes.
inline Bth load_bth(Bytes bytes) {
  return {.opcode = load<Opcode>(bytes, 0),
          .solicited = (bytes[1] & 0x80) != 0,
          .mig_req = (bytes[1] & 0x40) != 0,
          .pad_count = static_cast<std::uint8_t>(bytes[1] >> 4 & 3),
          .version = static_cast<std::uint8_t>(bytes[1] & 0xf),
          .p_key = load<std::uint16_t>(bytes, 2),
          .congestion = bytes[4],
          .destination_qp = load<std::uint32_t>(bytes, 4) & 0xffffff,
          .ack_req = (bytes[8] & 0x80) != 0,
          .psn = Psn(load<std::uint32_t>(bytes, 8))};
}

}  // namespace wireproof
