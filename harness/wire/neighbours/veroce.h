#pragma once

#include <array>
#include <bitset>
#include <string>

#include "harness/wire/roce/aeth.h"
#include "harness/wire/roce/roce.h"
#include "harness/wire/streams/stream_protocol.h"

// ByteDance's veRoCE 2.0.4. Provisional: the bit positions come from one source.
namespace wireproof {

struct VeroceHeaders {
  enum Code : std::uint8_t {
    ack = 0x11,
    sack = 0x18,
    response_ack = 0x19,
    response_sack = 0x1e,
    rtt_request = 0x82,
    rtt_response = 0x83
  };

  std::uint8_t opcode = 0;
  std::uint32_t qp = 0;
  std::uint32_t psn = 0;
  bool resent = false;
  std::uint32_t message = 0;  ///< of data
  std::uint32_t length = 0;   ///< in the RETH of a write
  Aeth aeth;
  std::uint8_t sack_length = 0;
  std::uint32_t sack_start = 0;
  std::bitset<128> bitmap;
  std::array<std::uint32_t, 4> stamps{};

  const OpcodeInfo& kind() const { return info(static_cast<Opcode>(opcode)); }
  bool is_sack() const { return opcode == sack || opcode == response_sack; }
  bool is_feedback() const { return is_sack() || opcode == ack || opcode == response_ack; }
  bool is_data() const {
    return opcode <= static_cast<std::uint8_t>(Opcode::fetch_add) && opcode != ack;
  }
  /// Whether it is in, or about, the PSNs of read responses and atomic acks.
  bool of_responses() const {
    return is_data() ? kind().is_response() : opcode == response_ack || opcode == response_sack;
  }
  /// From the BTH on. For data other than a write, through the MSNETH: what follows is not settled.
  std::size_t size() const;
  bool operator==(const VeroceHeaders&) const = default;
};

/// Into `headers.size()` bytes.
void store_veroce(MutableBytes bytes, const VeroceHeaders& headers);
/// What is cut off reads as 0.
VeroceHeaders load_veroce(Bytes bytes);
std::string describe(const VeroceHeaders& headers);

extern const StreamProtocol veroce_streams;

}  // namespace wireproof
