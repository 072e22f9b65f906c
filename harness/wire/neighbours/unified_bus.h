#pragma once

#include <bitset>
#include <string>

#include "harness/wire/streams/stream_protocol.h"

// The reliable transport of UnifiedBus 2.0 over Ethernet. Provisional: that it lies directly in UDP
// is taken from a simulator, and the transaction headers after it are not settled.
namespace wireproof {

struct UbHeaders {
  enum Code : std::uint8_t {
    unreliable,
    data,
    ack,
    ack_with_congestion,
    sack = 5,
    sack_with_congestion,
    cnp = 8
  };
  static constexpr std::uint8_t nak_status = 3;
  static constexpr std::size_t fixed_size = 16;

  std::uint8_t opcode = 0;
  bool last = false;
  std::uint32_t source = 0;  ///< channel
  std::uint32_t destination = 0;
  std::uint32_t psn = 0;
  std::uint8_t status = 0;
  std::uint32_t message = 0;
  std::uint8_t size_code = 0;
  std::bitset<1024>
      bitmap;  ///< from `psn`; it is read only where no congestion header may lie before it

  bool is_known() const { return opcode <= cnp && opcode != 4 && opcode != 7; }
  bool is_feedback() const { return is_known() && opcode >= ack && opcode != cnp; }
  bool is_nak() const { return is_feedback() && opcode < sack && status == nak_status; }
  std::size_t bitmap_size() const {
    return opcode == sack && size_code <= 4 ? 64U << size_code : 0;
  }
  std::size_t size() const { return fixed_size + (opcode == sack ? 4 + bitmap_size() / 8 : 0); }
  bool operator==(const UbHeaders&) const = default;
};

/// Into `headers.size()` bytes.
void store_ub(MutableBytes bytes, const UbHeaders& headers);
/// What is cut off reads as 0.
UbHeaders load_ub(Bytes bytes);
std::string describe(const UbHeaders& headers);

/// The transport header, and the 8 bytes of a write's transaction header.
extern const StreamProtocol ub_streams;

}  // namespace wireproof
